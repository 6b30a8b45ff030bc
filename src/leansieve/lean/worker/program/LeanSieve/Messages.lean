import Lean

/-! All of a file's messages and `sorry`s, as the community REPL reports them. -/

namespace LeanSieve
open Lean Elab

def positionJson (position : Position) : Json := json% { line: $(position.line), column: $(position.column) }

def messageJson (message : Message) : IO Json := do
  let severity := match message.severity with
    | .information => "info" | .warning => "warning" | .error => "error"
  return json% { severity: $severity, pos: $(positionJson message.pos),
                 endPos: $(message.endPos.map positionJson), data: $(← message.data.toString) }

def isSorry (stx : Syntax) : Bool := stx.isOfKind ``Parser.Tactic.tacticSorry ||
  stx.isOfKind ``Parser.Tactic.tacticAdmit || stx.isOfKind ``Parser.Term.sorry

def sorriesIn (fileMap : FileMap) (trees : PersistentArray InfoTree) : IO (Array Json) := do
  let found := trees.foldl (init := #[]) fun found tree => tree.foldInfo (init := found)
    fun context info found =>
      let isNew := found.all (·.2.stx.getPos? != info.stx.getPos?)
      if isSorry info.stx && info.stx.getHeadInfo matches .original .. && isNew then found.push (context, info)
      else found
  found.filterMapM fun (context, info) => do
    let some range := info.stx.getRange? | return none
    let goal : Format ← match (info : Info) with
      | .ofTacticInfo tactic => ContextInfo.runMetaM { context with mctx := tactic.mctxBefore } {} do
        (tactic.goalsBefore.head?.map Meta.ppGoal).getD (pure .nil)
      | .ofTermInfo term => context.runMetaM term.lctx do
        Meta.ppGoal (← Meta.mkFreshExprMVar term.expectedType?).mvarId!
      | _ => pure .nil
    return json% { pos: $(positionJson (fileMap.toPosition range.start)),
                   endPos: $(positionJson (fileMap.toPosition range.stop)), goal: $(goal.pretty) }

end LeanSieve
