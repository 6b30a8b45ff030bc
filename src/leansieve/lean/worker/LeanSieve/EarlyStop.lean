import LeanSieve.Instances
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

/-- How the steps of the command in hand are watched, and what they have found. -/
structure Watch where
  stopsEarly : Bool := true
  known : Option KnownInstances := none
  learnsInstances : Bool := false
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

def runWatched (step : Syntax) : TacticM Unit := do
  let (settings, goals) := (← watch.get, ← getUnsolvedGoals)
  let context := { env := ← getEnv, mctx := ← getMCtx, lctx := ← getLCtx, opts := ← getOptions }
  stopIfFailed .missing context []
  -- An example finds only the instances again, as `learn` goes through whole caches.
  settings.known.forM fun known => recall (if settings.learnsInstances then { synthInstance := known.synthInstance } else known)
  -- The wrapper must not count towards Lean's recursion limit.
  withTheReader Core.Context (fun context => { context with currRecDepth := context.currRecDepth - 1 }) do
    try
      Tactic.tryCatch (evalTactic step) fun failure => do
        let log ← Core.getMessageLog
        if failure matches .error .. then logException failure
        stopIfFailed step context goals
        Core.setMessageLog log  -- Whoever catches it logs it again.
        throw failure
    finally
      if settings.learnsInstances then
        let known ← learn ((← watch.get).known.getD {})
        watch.modify ({ · with known })
  stopIfFailed step context goals

def watchedStep : Tactic := fun stx => runWatched stx[0]

initialize tacticElabAttribute.addBuiltin ``watchedStep ``watchedStep watchedStep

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

partial def watched (stx : Syntax) : Syntax :=
  let wrapped (step : Syntax) := mkNode ``watchedStep #[watched step]
  if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented then
    -- Steps and separators alternate.
    stx.setArg 0 <| stx[0].modifyArgs (·.mapIdx fun index part => if index % 2 == 0 then wrapped part else part)
  else if stx.isOfKind ``Parser.Tactic.«tactic_<;>_» then (stx.modifyArg 0 watched).modifyArg 2 (wrapped ·)
  else if stx.isOfKind ``Parser.Command.in then stx.modifyArg 2 watched
  else if keepsErrors.contains stx.getKind then stx.modifyArgs (·.map watched)
  else stx

end LeanSieve
