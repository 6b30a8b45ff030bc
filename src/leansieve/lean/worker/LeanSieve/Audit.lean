import LeanSieve.Elaborate
import LeanSieve.Meaning

/-! Judges an elaborated file by its constants. This is the one definition of "valid". -/

namespace LeanSieve
open Lean

structure Demands where
  allowNative : Bool
  /-- What some claim must mean, when the attempt came with a statement. -/
  meaning : Option String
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

unsafe def audit (demands : Demands) (final : Environment) (claims : Array Claim) : CheckM Unit := do
  for env in environmentsOf final claims do auditAxioms demands env
  if claims.isEmpty then reject "no_theorem" "the file holds no theorem, lemma or example"
  for claim in claims do
    let env := if claim.isExample then claim.env else final
    unless (env.find? claim.name).any fun info => !info.isUnsafe && !info.isPartial do
      reject "unchecked" s!"{claim.name} is outside the kernel's logic"
  if let some wanted := demands.meaning then
    for claim in claims.reverse do
      if (← meaning (if claim.isExample then claim.env else final) claim.name) == wanted then return
    reject "wrong_statement" "no theorem in the file means what the statement means"

/-! A file that ran its own code may have tampered with its process. That process only writes the
constants out; a second one, which never elaborates the file, replays them in the kernel. -/

structure Evidence where
  /-- Each example's name, in the order of `environmentsOf`. -/
  examples : Array Name
  theorems : Array Name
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
  return { examples := examples.map (·.name), theorems := theorems.map (·.name) }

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
  audit { demands with canEvaluate := false } final claims

end LeanSieve
