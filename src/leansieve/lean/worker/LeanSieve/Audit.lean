import LeanSieve.Answers
import LeanSieve.Statement

/-! Judges an elaborated file by its constants. This is the one definition of "valid". -/

namespace LeanSieve
open Lean

structure Demands where
  allowNative : Bool
  statement : Option Statement
  /-- False in the process that replays constants, which has no compiled code. -/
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
  unless demands.canEvaluate do return #[]
  answers.mapM fun (title, name) => describeAnswer final candidates title name

/-! A file that ran its own code may have tampered with its process. That process only writes the
constants out; a second one, which never elaborates the file, replays them in the kernel. -/

structure Evidence where
  /-- Each example's name, in the order of `environmentsOf`. -/
  examples : Array Name
  theorems : Array Name
  definitions : Array Name
  deriving ToJson, FromJson

def evidenceFile (folder : System.FilePath) (index : Nat) : System.FilePath :=
  folder / s!"constants-{index}.olean"

def saveEvidence (folder : System.FilePath) (progress : Progress) : IO Evidence := do
  let mut index := 0
  for env in environmentsOf progress.state.env progress.claims do
    let constants := localConstants env
    saveModuleData (evidenceFile folder index) (.num `Evidence index)
      { (default : ModuleData) with constants, constNames := constants.map (·.name) }
    index := index + 1
  let (examples, theorems) := progress.claims.partition (·.isExample)
  return { examples := examples.map (·.name), theorems := theorems.map (·.name)
           definitions := writtenDefinitions progress.state.env }

/-- Adds a constant unchecked, as Lake does. `replay` returns an environment that only the
kernel can read. -/
@[extern "lake_environment_add"]
opaque addConstant (env : Environment) (info : ConstantInfo) : Environment

def replayed (base : Environment) (file : System.FilePath) : CheckM Environment := do
  let (data, _) ← readModuleData file
  let constants := data.constants.foldl (fun all info => all.insert info.name info) {}
  match ← (base.replay constants).toBaseIO with
  | .ok _ => return data.constants.foldl addConstant base
  | .error failure => reject "unchecked" s!"the kernel refuses it: {failure}"

unsafe def confirm (demands : Demands) (base : Environment) (folder : System.FilePath)
    (evidence : Evidence) : CheckM Unit := do
  let final ← replayed base (evidenceFile folder 0)
  let mut claims := evidence.theorems.map ({ env := final, name := ·, isExample := false : Claim })
  for name in evidence.examples, index in [1:evidence.examples.size + 1] do
    claims := claims.push { env := ← replayed base (evidenceFile folder index), name, isExample := true }
  discard <| audit { demands with canEvaluate := false } final claims evidence.definitions

end LeanSieve
