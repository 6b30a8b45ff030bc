import LeanSieve.EarlyStop

/-! Attempts on one theorem share its statement, and often their first steps.

Lean is deterministic, so the same text up to `by`, followed by the same steps, leads to the same
state. That state is restored, heartbeats included. Comments and layout do not matter. -/

namespace LeanSieve
open Lean Elab Tactic

structure KnownStep where
  /-- The place of the step before it, counted from 1. -/
  previous : Nat
  step : Syntax
  milliseconds : Nat
  result : Except Failure (List MVarId × Term.SavedState)

structure Family where
  /-- The file through the theorem's `by`. -/
  opening : String := ""
  /-- Holds the elaborated claim, in the form in which Lean's editor reuses it. -/
  snapshot : Option (Language.SnapshotTask Language.DynamicSnapshot) := none
  steps : Array KnownStep := #[]
  /-- What the steps that the attempt in hand reused had cost. -/
  savedMilliseconds : Nat := 0
  deriving Inhabited

initialize family : IO.Ref Family ← IO.mkRef {}

def mostKnownSteps := 400

/-- The place of a step that was not remembered, after which none is. -/
def nowhere := mostKnownSteps + 1

/-- The place in `new` that `position` has in `old`, which differs from it only in layout. -/
def moved (old new : Syntax) (position : String.Pos.Raw) (isEnd := false) : Option String.Pos.Raw := do
  let starts (stx : Syntax) : Array String.Pos.Raw := Id.run do
    let mut found := #[]
    for part in stx.topDown do
      if let .original _ start _ stop := part.getInfo?.getD .none then
        found := found.push (if isEnd then stop else start)
    return found
  (starts new)[← (starts old).idxOf? position]?

def Failure.movedTo (failure : Failure) (old new : Syntax) (oldMap newMap : FileMap) : Option Failure := do
  let position ← moved old new (oldMap.ofPosition failure.error.pos)
  let endPos ← failure.error.endPos.mapM fun stop => newMap.toPosition <$> moved old new (oldMap.ofPosition stop) true
  return { failure with error := { failure.error with pos := newMap.toPosition position, endPos }
                        step := ← moved old new (← failure.step) }

/-- The text that a step was parsed from. -/
def fileMapOf (step : Syntax) : FileMap :=
  match step.getHeadInfo with
  | .original leading .. => leading.str.toFileMap
  | _ => default

def sharedSteps : Tactic := fun stx => do
  stopIfFailed .missing { env := ← getEnv, mctx := ← getMCtx, lctx := ← getLCtx, opts := ← getOptions } []
  let mut previous := 0
  for step in stx.getArgs do
    let known := (← family.get).steps
    if let some place := known.findFinIdx? fun other => other.previous == previous && other.step.structEq step then
      let fileMap ← getFileMap
      let count := family.modify fun state =>
        { state with savedMilliseconds := state.savedMilliseconds + known[place].milliseconds }
      match known[place].result with
      | .ok reusable =>
        count
        setGoals (← Term.withRestoreOrSaveFull reusable none (pure [])).1
        previous := place + 1
        continue
      | .error failure =>
        if let some failure := failure.movedTo known[place].step step (fileMapOf known[place].step) fileMap then
          count
          watch.modify ({ · with failure })
          throwInterruptException
    let started ← IO.monoMsNow
    let remember (result : Except Failure (List MVarId × Term.SavedState)) : TacticM Unit := do
      let entry := { previous, step, milliseconds := (← IO.monoMsNow) - started, result }
      if known.size < mostKnownSteps && previous != nowhere then
        family.modify fun state => { state with steps := state.steps.push entry }
    let (context, state) := (← read, ← get)
    let run := do return (← (runWatched step |>.run context).run state).2.goals
    try
      let result ← Term.withRestoreOrSaveFull none none run
      setGoals result.1
      -- A local definition would keep its old place in the file.
      if result.2.elab.letRecsToLift.isEmpty then remember (.ok result)
    finally
      (← watch.get).failure.forM (remember <| .error ·)
    previous := if (← family.get).steps.size > known.size then known.size + 1 else nowhere

initialize tacticElabAttribute.addBuiltin ``sharedSteps ``sharedSteps sharedSteps

/-- For a theorem that ends with its `by` block: where that block's `by` ends, and the command with
the block's steps shared. -/
partial def withSharedSteps (stx : Syntax) : Option (String.Pos.Raw × Syntax) := do
  if stx.isOfKind ``Parser.Term.byTactic then
    let block := stx[1][0]
    guard (block.isOfKind ``Parser.Tactic.tacticSeq1Indented && block[0].getNumArgs > 0)
    let shared := mkNode ``sharedSteps (block[0].getSepArgs.map watched)
    return (← stx[0].getTailPos?, stx.setArg 1 (stx[1].setArg 0 (block.setArg 0 (mkNullNode #[shared]))))
  guard ([``Parser.Command.declaration, ``Parser.Command.theorem,
    ``Parser.Command.declValSimple].contains stx.getKind)
  let last ← stx.getArgs.findIdx? fun part => part.getTailPos? == stx.getTailPos?
  let (position, part) ← withSharedSteps stx[last]
  return (position, stx.setArg last part)

end LeanSieve
