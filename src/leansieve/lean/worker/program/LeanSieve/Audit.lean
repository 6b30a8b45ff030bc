import LeanSieve.Answers
import LeanSieve.Export
import LeanSieve.Statement

/-! Judges an elaborated file by its constants. This is the one definition of "valid". -/

namespace LeanSieve
open Lean

structure Demands where
  allowNative : Bool
  statement : Option Statement
  /-- False for constants from another process, which come without their compiled code. -/
  canEvaluate : Bool := true

def standardAxioms : List Name := [``propext, ``Classical.choice, ``Quot.sound]

def importedNativeAxioms : List Name := [`Lean.ofReduceBool, `Lean.ofReduceNat, `Lean.trustCompiler]

/-- `native_decide` declares an axiom `check = true` of its own. Anyone can name an axiom so,
hence the check is evaluated again. -/
unsafe def isNativeAxiom (canEvaluate : Bool) (env : Environment) (name : Name) : IO Bool := do
  if (env.getModuleIdxFor? name).isSome then return importedNativeAxioms.contains name
  let some (_, check, result) := (env.find? name).bind (·.type.eq?) | return false
  unless name.components.contains `_native && result.isConstOf ``Bool.true do return false
  unless canEvaluate do return true
  try runCore env <| Meta.MetaM.run' <| Meta.evalExpr Bool (mkConst ``Bool) check
  catch _ => return false

def lineOf (env : Environment) (name : Name) : IO (Option Nat) :=
  return (← runCore env (findDeclarationRanges? name)).map (·.range.pos.line)

unsafe def auditAxioms (demands : Demands) (env : Environment) : CheckM Unit := do
  let mut foreign : Option (Name × Name) := none
  for info in localConstants env do
    let axioms ← (runCore env (collectAxioms info.name) : IO (Array Name))
    for used in axioms do
      if used == ``sorryAx then
        reject "sorry" s!"{privateToUserName info.name} rests on sorry" (← lineOf env info.name)
      -- The kernel keeps unsafe and partial code out of every theorem.
      if standardAxioms.contains used || info.isUnsafe || info.isPartial then continue
      unless demands.allowNative && (← isNativeAxiom demands.canEvaluate env used) do
        foreign := foreign <|> some (info.name, used)
  if let some (name, used) := foreign then
    reject "axiom" s!"{privateToUserName name} rests on the axiom {used}" (← lineOf env name)

def environmentsOf (final : Environment) (claims : Array Claim) : Array Environment :=
  #[final] ++ (claims.filter (·.isExample)).map (·.env)

def isInLogic (info : ConstantInfo) : Bool := !info.isUnsafe && !info.isPartial

/-- A statement's goal can be one of these too. -/
def writtenDefinitions (env : Environment) : Array Name :=
  (localConstants env).filter (isWritten env) |>.map (·.name)

unsafe def audit (demands : Demands) (final : Environment) (claims : Array Claim)
    (definitions : Array Name) : CheckM (Array Answer) := do
  for env in environmentsOf final claims do auditAxioms demands env
  let claims := claims.map fun claim => if claim.isExample then claim else { claim with env := final }
  for claim in claims do
    unless (claim.env.find? claim.name).any isInLogic do
      reject "unchecked" s!"{claim.name} is outside the kernel's logic"
  let noTheorem : Rejection := { outcome := "no_theorem", error := "the file holds no theorem, lemma or example" }
  let some statement := demands.statement | if claims.isEmpty then throw noTheorem else return #[]
  let others := definitions.filter fun name => (final.find? name).any isInLogic && claims.all (·.name != name)
  let candidates := claims ++ others.map ({ env := final, name := ·, isExample := false : Claim })
  let answers ← tryCatch (statement.metBy final candidates) (throw <| if claims.isEmpty then noTheorem else ·)
  answers.mapM fun (title, name) => describeAnswer final candidates title name

/-! Lean can be told to skip its kernel, so the kernel checks every constant again, starting from the
bare imports. A file that ran code may have tampered with its process, so that one only exports its
constants. They are replayed and audited in a process in which no file's code has ever run. -/

open Export (Evidence)

def evidenceOf (progress : Progress) : Evidence :=
  let (examples, theorems) := progress.claims.partition (·.isExample)
  let final := progress.state.env
  -- The file's theorems are replayed once, and again only for the examples that rest on them.
  let neededBy (claim : Claim) :=
    let needed := (localConstants claim.env).filter fun info => !(info.isTheorem && final.contains info.name)
    let used := restsOn claim.env (fun _ => true) (mkAppN (mkConst ``True) (needed.map (mkConst ·.name)))
    (localConstants claim.env).filter (used.contains ·.name)
  { constants := localConstants final, examples := examples.map fun claim => (claim.name, neededBy claim)
    theorems := theorems.map (·.name), definitions := writtenDefinitions final }

/-- Adds a constant unchecked, as Lake does. `replay` returns an environment that only the
kernel can read. -/
@[extern "lake_environment_add"]
opaque addConstant (env : Environment) (info : ConstantInfo) : Environment

/-- `base` with what the kernel itself made of the constants, and with those outside its logic. -/
def replayed (base : Environment) (constants : Array ConstantInfo) : CheckM Environment := do
  match ← (base.replay (.ofArray <| constants.map fun info => (info.name, info))).toBaseIO with
  | .error failure => reject "unchecked" s!"the kernel refuses it: {failure}"
  | .ok checked =>
    let others := constants.filter fun info => !isInLogic info && (checked.toKernelEnv.find? info.name).isNone
    return (localConstants checked ++ others).foldl addConstant base

/-- The file's last environment and its claims, as the kernel has checked them. -/
def replayAll (base : Environment) (evidence : Evidence) : CheckM (Environment × Array Claim) := do
  let final ← replayed base evidence.constants
  let examples ← evidence.examples.mapM fun (name, constants) =>
    return { env := ← replayed base constants, name, isExample := true : Claim }
  let claims := evidence.theorems.map ({ env := final, name := ·, isExample := false : Claim }) ++ examples
  if (claims.map (·.name) ++ evidence.definitions).any base.contains then
    reject "unchecked" "it claims a declaration of its imports"
  return (final, claims)

/-- Whether the kernel accepts all, and the last theorem under the limits in `options`. -/
def replaysUnder (options : Options) (cancel : IO.CancelToken) (base : Environment) (evidence : Evidence) : IO Bool := do
  let (last, others) := evidence.constants.partition (evidence.theorems.back? == some ·.name)
  let #[.thmInfo last] := last | return false
  let .ok (env, _) ← (replayAll base { evidence with constants := others }).run | return false
  return (env.toKernelEnv.addDecl (debug.skipKernelTC.set options false) (.thmDecl last) cancel).isOk

end LeanSieve
