import LeanSieve.Audit
import LeanSieve.Tactics

/-! The request loop: one JSON object a line in, one marked line out. -/

namespace LeanSieve
open Lean

def field (α : Type) [FromJson α] (request : Json) (key : String) : IO α :=
  IO.ofExcept (request.getObjValAs? α key)

def demandsOf (request : Json) : IO Demands :=
  return { allowNative := ← field Bool request "allowNative"
           statement := ← field (Option Statement) request "statement" }

unsafe def answer (opened : IO.Ref (Option Session)) (theoremRef : IO.Ref (Option OpenTheorem))
    (request : Json) (cancel : IO.CancelToken) : CheckM Json := do
  let operation ← field String request "op"
  if operation == "open" then
    if let some library ← field (Option String) request "library" then loadDynlib library
    opened.set (← Session.open (← field String request "text") (← field Bool request "isolated"))
    return .null
  let some session ← opened.get | reject "crash" "no imports are open"
  match operation with
  | "check" =>
    let demands ← demandsOf request
    let progress ← session.elaborate (← field String request "text") cancel
    let env := progress.state.env
    let answers ← tryCatch (audit demands env progress.claims (writtenDefinitions env))
      (throw { · with autoBound := progress.autoBound })
    let evidence ← (← field (Option String) request "folder").mapM (saveEvidence · progress)
    return json% { answers: $answers, autoBound: $(progress.autoBound), evidence: $evidence }
  | "confirm" =>
    confirm (← demandsOf request) session.base (← field String request "folder")
      (← field Evidence request "evidence")
    return .null
  | "statement" => toJson <$> session.readStatement (← field String request "text") cancel
  | "theorem" => openTheorem theoremRef session (← field String request "text") cancel
  | "tactic" =>
    step theoremRef (← field Nat request "state") (← field String request "text")
      (← field Bool request "apart") (← field Bool request "allowNative") cancel
  | _ => reject "crash" s!"unknown operation {operation}"

/-- The main thread only reads, so a cancellation or a dead parent is noticed during a check. -/
unsafe def serve : IO Unit := do
  let (stdin, stdout) := (← IO.getStdin, ← IO.getStdout)
  let opened ← IO.mkRef none
  let theoremRef ← IO.mkRef none
  let mut cancel ← IO.CancelToken.new
  repeat
    let .ok request := Json.parse (← stdin.getLine) | IO.Process.forceExit 0
    if (← field String request "op") == "cancel" then
      cancel.set
      continue
    cancel ← IO.CancelToken.new
    let token := cancel
    -- The mark is new for each request and unknown to the file, so printed text is never a reply.
    let mark ← field String request "mark"
    discard <| IO.asTask do
      let reply ← match ← (answer opened theoremRef request token).run.toBaseIO with
        | .ok (.ok value) => pure (Json.mkObj [("outcome", "valid"), ("value", value)])
        | .ok (.error rejection) => pure (toJson rejection)
        | .error failure => pure (toJson { outcome := "crash", error := toString failure : Rejection })
      stdout.putStr s!"\n{mark}{reply.compress}\n"
      stdout.flush

end LeanSieve
