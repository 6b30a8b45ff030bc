import LeanSieve.Audit

/-! The request loop: one JSON object a line in, one marked line out. -/

namespace LeanSieve
open Lean

def field (α : Type) [FromJson α] (request : Json) (key : String) : IO α :=
  IO.ofExcept (request.getObjValAs? α key)

abbrev Operation := Session → Json → IO.CancelToken → CheckM Json

/-- A part of the worker that a build may leave out. -/
structure Plugin where
  /-- May stand in for the import that a request asks for. -/
  importing : Json → CheckM Environment → CheckM Environment := fun _ => id
  /-- Its first argument tells whether the project's tactics were loaded as machine code. -/
  onOpen : Bool → Session → IO Session := fun _ => pure
  operations : List (String × Operation) := []

def demandsOf (request : Json) : IO Demands :=
  return { allowNative := ← field Bool request "allowNative"
           statement := ← field (Option Statement) request "statement" }

/-- An isolated process returns evidence, and its file is valid only once another confirms that. -/
unsafe def check (session : Session) (demands : Demands) (job : Job) : CheckM Json := do
  let commands := (demands.statement.map (·.commands)).getD #[]
  let progress ← session.elaborate { job with trusts := commands.contains }
  let evidence := evidenceOf progress
  let deferred := (← job.findings.get).deferred
  if let some options := deferred then
    unless ← replaysUnder options job.cancel session.base evidence do
      -- Lean itself must say what is wrong, and where.
      job.findings.set {}
      return ← check session demands { job with reuses := false }
  let answers ← tryCatch (audit demands progress.state.env progress.claims evidence.definitions)
    (throw { · with autoBound := progress.autoBound })
  if session.isolated then return json% { autoBound: $(progress.autoBound), evidence: $((toJson evidence).compress) }
  if deferred.isNone then discard <| replayAll session.base evidence
  return json% { answers: $answers, autoBound: $(progress.autoBound) }

unsafe def confirm (session : Session) (demands : Demands) (text : String) : CheckM Json := do
  let .ok (evidence : Export.Evidence) := Json.parse text >>= fromJson? | reject "unchecked" "its constants cannot be read"
  let (final, claims) ← replayAll session.base evidence
  return json% { answers: $(← audit { demands with canEvaluate := false } final claims evidence.definitions) }

unsafe def answer (plugins : List Plugin) (opened : IO.Ref (Option Session))
    (request : Json) (cancel : IO.CancelToken) (findings : IO.Ref Findings) : CheckM Json := do
  let operation ← field String request "op"
  let flag (name : String) := return (← field (Option Bool) request name).getD false
  if operation == "open" then
    let library ← field (Option String) request "library"
    library.forM (loadDynlib ·)
    let session ← Session.open (← field String request "text") (← flag "isolated") (← flag "guarded")
      fun imported => plugins.foldr (·.importing request) imported
    opened.set (← (plugins.foldlM (fun session plugin => plugin.onOpen library.isSome session) session : IO _))
    return .null
  let some session ← opened.get | reject "crash" "no imports are open"
  match operation with
  | "check" =>
    let (allMessages, goesOn) := (← flag "allMessages", ← flag "goesOn")
    let unindexed := (← field (Option (Array String)) request "unindexed").getD #[]
    let job ← Job.of (← field String request "text") cancel
    let isBare ← flag "bare"
    let reuses := !(← flag "afresh") && !isBare
    check session (← demandsOf request) { job with findings, allMessages, goesOn, unindexed, isBare, reuses }
  | "confirm" => confirm session (← demandsOf request) (← field String request "evidence")
  | "statement" => toJson <$> session.readStatement (← field String request "text") cancel
  | _ =>
    let some run := (plugins.flatMap (·.operations)).lookup operation | reject "crash" s!"unknown operation {operation}"
    run session request cancel

/-- The main thread only reads, so a cancellation or a dead parent is noticed during a check. -/
unsafe def serve (plugins : List Plugin) (sysroot : System.FilePath) : IO Unit := do
  initSearchPath sysroot
  let (stdin, stdout) := (← IO.getStdin, ← IO.getStdout)
  let opened ← IO.mkRef none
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
      let findings ← IO.mkRef {}
      let reply ← match ← (answer plugins opened request token findings).run.toBaseIO with
        | .ok (.ok value) => pure (Json.mkObj [("outcome", "valid"), ("value", value)])
        | .ok (.error rejection) => pure (toJson rejection)
        | .error failure => pure (toJson { outcome := "crash", error := toString failure : Rejection })
      let { savedMilliseconds, heartbeats, messages, sorries, .. } ← findings.get
      let reply := reply.mergeObj
        (json% { savedMilliseconds: $savedMilliseconds, heartbeats: $heartbeats, messages: $messages, sorries: $sorries })
      stdout.putStr s!"\n{mark}{reply.compress}\n"
      stdout.flush

end LeanSieve
