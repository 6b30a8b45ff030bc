import LeanSieve.Verdict

/-! Ends a proof at its first failing tactic, where Lean would admit the goal and go on.

Only steps that nothing can backtrack over are watched, so an error inside `try`, `first` or any
combinator that we do not know is left to Lean. -/

namespace LeanSieve
open Lean Elab Tactic

structure Stop where
  error : Message
  /-- The implicit variables in scope. -/
  implicit : Array Name

/-- An interrupt passes every handler, but takes the message log with it. -/
initialize stoppedAt : IO.Ref (Option Stop) ← IO.mkRef none

def stopIfFailed : TacticM Unit := do
  let log ← Core.getMessageLog
  if log.hasErrors then
    let implicit := (← getLCtx).foldl (init := #[]) fun found decl =>
      if decl.binderInfo.isImplicit then found.push decl.userName else found
    stoppedAt.set <| (firstError log).map ({ error := ·, implicit })
    throwInterruptException

def watchedStep : Tactic := fun stx => do
  stopIfFailed
  -- The wrapper must not count towards Lean's recursion limit.
  withTheReader Core.Context (fun context => { context with currRecDepth := context.currRecDepth - 1 }) <|
    Tactic.tryCatch (evalTactic stx[0]) fun failure => do
      if failure matches .error .. then logException failure
      stopIfFailed
      throw failure
  stopIfFailed

initialize tacticElabAttribute.addBuiltin ``watchedStep ``watchedStep watchedStep

/-- Syntax in which an error, once logged, stays. -/
def keepsErrors : NameSet := List.foldl NameSet.insert {} [
  nullKind, groupKind, `lemma, ``Parser.Command.declaration, ``Parser.Command.theorem,
  ``Parser.Command.example, ``Parser.Command.declValSimple, ``Parser.Term.byTactic,
  ``Parser.Term.letDecl, ``Parser.Term.letIdDecl, ``Parser.Tactic.tacticSeq,
  ``Parser.Tactic.tacticHave__, ``cdot, ``Parser.Tactic.case, ``Parser.Tactic.«tacticNext_=>_»,
  ``Parser.Tactic.paren, ``Parser.Tactic.induction, ``Parser.Tactic.cases,
  ``Parser.Tactic.inductionAlts, ``Parser.Tactic.inductionAlt, ``calcTactic, ``calcSteps,
  ``calcFirstStep, ``calcStep]

partial def watched (stx : Syntax) : Syntax :=
  if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented then
    -- Steps and separators alternate.
    stx.setArg 0 <| stx[0].modifyArgs fun parts => parts.mapIdx fun index part =>
      if index % 2 == 0 then mkNode ``watchedStep #[watched part] else part
  else if stx.isOfKind ``Parser.Command.in then stx.modifyArg 2 watched
  else if keepsErrors.contains stx.getKind then stx.modifyArgs (·.map watched)
  else stx

end LeanSieve
