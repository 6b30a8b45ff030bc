import LeanSieve.Limits
import LeanSieve.Verdict

/-! Ends a proof at its first failing tactic, where Lean would admit the goal and go on.

Only steps that nothing can backtrack over are watched, so an error inside `try`, `first` or any
combinator that we do not know is left to Lean. -/

namespace LeanSieve
open Lean Elab Tactic

structure Failure where
  error : Message
  /-- Where the failing step begins, and its goals before it ran. -/
  step : Option String.Pos.Raw
  goals : Array MessageData
  /-- The implicit variables in scope. -/
  implicit : Array Name

/-- How a speed-up runs a step. It may save heartbeats and recursion depth, and change nothing else. -/
abbrev Help := TacticM Unit → TacticM Unit

/-- How the steps of the command in hand are watched, and what they have found. -/
structure Watch where
  stopsEarly : Bool := true
  keepsMessages : Bool := false
  /-- The command ends where it reaches one of these tactics, and sets `wantsIndex`. -/
  unindexed : Array String := #[]
  wantsIndex : Bool := false
  help : Option Help := none
  /-- Past this many heartbeats the result is of no use, so the steps need not go on. -/
  usefulHeartbeats : Nat := 0
  isInStep : Bool := false
  /-- Whether Lean has reported a limit, even to a `try`. -/
  metLimit : Bool := false
  /-- Kept here because an interrupt passes every handler, but takes the message log with it. -/
  failure : Option Failure := none
  deriving Inhabited

initialize watch : IO.Ref Watch ← IO.mkRef {}

def stopIfFailed (step : Syntax) (context : MessageDataContext) (goals : List MVarId) : TacticM Unit := do
  let log ← Core.getMessageLog
  unless log.hasErrors do return
  let implicit := context.lctx.foldl (init := #[]) fun found decl =>
    if decl.binderInfo.isImplicit then found.push decl.userName else found
  let goals := goals.toArray.map fun goal => MessageData.withContext context (.ofGoal goal)
  let failure := (firstError log).map ({ error := ·, step := step.getPos?, goals, implicit })
  watch.modify fun state => { state with failure := state.failure <|> failure }
  if (← watch.get).stopsEarly then throwInterruptException

/-- Whether `stx` has one of these keywords outside the steps that are watched within it. -/
partial def reaches (keywords : Array String) : Syntax → Bool
  | .atom _ keyword => keywords.any (keyword.startsWith ·)
  | .node _ kind parts => ![`LeanSieve.watchedStep, `LeanSieve.triedStep].contains kind && parts.any (reaches keywords)
  | _ => false

/-- Our wrappers must not count towards Lean's recursion limit. -/
def evalWrapped (step : Syntax) : TacticM Unit :=
  withTheReader Core.Context (fun context => { context with currRecDepth := context.currRecDepth - 1 }) do
    let unindexed := (← watch.get).unindexed
    if !unindexed.isEmpty && reaches unindexed step then
      watch.modify ({ · with wantsIndex := true })
      throwInterruptException
    tryCatchRuntimeEx (evalTactic step) fun failure => do
      if isAboutLimit failure.toMessageData then watch.modify ({ · with metLimit := true })
      throw failure

/-- Narrows the limits for an outermost step, as `Limits.lean` explains. -/
def withMargins (step : TacticM Unit) : TacticM Unit := do
  let settings ← watch.get
  if settings.isInStep then return ← step
  let narrowed (context : Core.Context) := { context with
    currRecDepth := context.currRecDepth + (if settings.help.isSome then spareDepth else 0)
    maxHeartbeats := if settings.usefulHeartbeats == 0 then context.maxHeartbeats else settings.usefulHeartbeats }
  watch.set { settings with isInStep := true }
  try withTheReader Core.Context narrowed step
  finally watch.modify ({ · with isInStep := false })

def runWatched (step : Syntax) : TacticM Unit := withMargins do
  let (settings, goals) := (← watch.get, ← getUnsolvedGoals)
  let context := { env := ← getEnv, mctx := ← getMCtx, lctx := ← getLCtx, opts := ← getOptions }
  stopIfFailed .missing context []
  settings.help.getD id <| Tactic.tryCatch (evalWrapped step) fun failure => do
    let log ← Core.getMessageLog
    if failure matches .error .. then logException failure
    stopIfFailed step context goals
    Core.setMessageLog log  -- Whoever catches it logs it again.
    throw failure
  stopIfFailed step context goals

def watchedStep : Tactic := fun stx => runWatched stx[0]

/-- A step whose failure may be discarded. -/
def triedStep : Tactic := fun stx => evalWrapped stx[0]

initialize
  tacticElabAttribute.addBuiltin ``watchedStep ``watchedStep watchedStep
  tacticElabAttribute.addBuiltin ``triedStep ``triedStep triedStep

/-- Syntax in which an error, once logged, stays. -/
def keepsErrors : NameSet := List.foldl NameSet.insert {} [
  nullKind, groupKind, `lemma, ``Parser.Command.declaration, ``Parser.Command.theorem,
  ``Parser.Command.example, ``Parser.Command.declValSimple, ``Parser.Term.byTactic,
  ``Parser.Term.letDecl, ``Parser.Term.letIdDecl, ``Parser.Term.letPatDecl, ``Parser.Tactic.tacticSeq,
  ``Parser.Tactic.tacticHave__, ``Parser.Tactic.obtain, ``Parser.Tactic.replace, ``cdot,
  ``Parser.Tactic.case, ``Parser.Tactic.«tacticNext_=>_», ``Parser.Tactic.allGoals,
  ``Parser.Tactic.paren, ``Parser.Tactic.induction, ``Parser.Tactic.cases,
  ``Parser.Tactic.inductionAlts, ``Parser.Tactic.inductionAlt, ``calcTactic, ``calcSteps,
  ``calcFirstStep, ``calcStep]

def discardsErrors : NameSet := List.foldl NameSet.insert {} [
  ``Parser.Tactic.tacticTry_, ``Parser.Tactic.first, ``Parser.Tactic.tacticRepeat_,
  ``Parser.Tactic.repeat', ``Parser.Tactic.anyGoals, ``Parser.Tactic.failIfSuccess]

partial def watched (stx : Syntax) (wrapper := ``watchedStep) : Syntax :=
  let wrapped (step : Syntax) := mkNode wrapper #[watched step wrapper]
  if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented then
    -- Steps and separators alternate.
    stx.setArg 0 <| stx[0].modifyArgs (·.mapIdx fun index part => if index % 2 == 0 then wrapped part else part)
  else if stx.isOfKind ``Parser.Tactic.«tactic_<;>_» then (stx.modifyArg 0 (watched · wrapper)).modifyArg 2 (wrapped ·)
  else if stx.isOfKind ``Parser.Command.in then stx.modifyArg 2 (watched · wrapper)
  else if keepsErrors.contains stx.getKind then stx.modifyArgs (·.map (watched · wrapper))
  else if discardsErrors.contains stx.getKind then stx.modifyArgs (·.map (watched · ``triedStep))
  else stx

end LeanSieve
