import LeanSieve.Command

/-! Elaborates a file command by command, as `lean` does, and stops at the first error. -/

namespace LeanSieve
open Lean Elab

/-- A file's state after some of its commands. -/
structure Progress where
  state : Command.State
  claims : Array Claim := #[]
  /-- Unknown names in claims, which Lean took for variables. -/
  autoBound : Array Name := #[]
  keepsInstances : Bool := true
  milliseconds : Nat := 0

structure Session where
  /-- The imports and nothing else; every file starts from this value. -/
  base : Environment
  /-- The same, but on it Lean empties its caches as often as it does without us. -/
  imported : Environment
  header : Syntax
  /-- A file that had this header, through the word after it, and where its commands began. -/
  opening : IO.Ref (Option (String × Parser.ModuleParserState))
  /-- Whether the process ends after one file, so that the file may run its own code. -/
  isolated : Bool
  /-- The last file's commands: attempts on one theorem repeat its definitions and lemmas. -/
  previous : IO.Ref (Array (Syntax × Progress))
  families : IO.Ref (List Family)
  /-- By their scopes. None if the library is too small for them to matter. -/
  instances : Option (IO.Ref (List (Array Name × KnownInstances)))

/-- For a file whose verdict depends on the caches. It neither takes nor leaves any work. -/
def Session.withPlainCaches (session : Session) : BaseIO Session :=
  return { session with base := session.imported, instances := none, previous := ← IO.mkRef #[] }

/-- `command` with no `#guard_msgs` around a declaration, if it has one. -/
def unguarded (command : Syntax) : Option Syntax :=
  let hidesDeclaration (stx : Syntax) := stx.isOfKind ``guardMsgsCmd &&
    (stx.find? (·.isOfKind ``Parser.Command.declaration)).isSome
  let rec strip : Nat → Syntax → Syntax
    | 0, stx => stx
    | fuel + 1, stx => Id.run <| stx.replaceM fun inner =>
      pure <| if hidesDeclaration inner then some (strip fuel inner.getArgs.back!) else none
  (command.find? hidesDeclaration).map fun _ => strip 64 command

/-- Finding them takes seconds, which must not count towards a check's limit. -/
def Session.knownInstances (session : Session) (progress : Progress) (command : Syntax) :
    CheckM (Option KnownInstances) := do
  let some instances := session.instances | return none
  let hasSteps := (command.find? (·.isOfKind ``Parser.Term.byTactic)).isSome
  unless hasSteps && progress.keepsInstances && keepsInstances command do return none
  let scopes := instanceScopes progress.state.env
  let some known := (← instances.get).lookup scopes | reject "prepare" (toJson scopes).compress
  return known

def advance (session : Session) (job : Job) (progress : Progress) (command : Syntax) : CheckM Progress := do
  let started ← IO.monoMsNow
  let wantsSorries := job.allMessages && (command.find? isSorry).isSome
  -- Info trees cost time, and only an example or a macro needs them to be audited.
  let keepTrees := session.isolated || wantsSorries || declares ``Parser.Command.example command ||
    !command.isOfKind ``Parser.Command.declaration
  let known ← session.knownInstances progress command
  watch.set { stopsEarly := !job.allMessages, known }
  equations.set { known := (known.getD {}).defEqPerm }
  -- A file with its own macros may have given any tactic another meaning.
  let state ← if session.isolated then job.run command progress.state keepTrees
    else if job.reuses && !keepTrees then job.runAmong session.families command progress.state
    else job.run (watched command) progress.state keepTrees
  if let some bare := unguarded command then
    try discard <| { job with allMessages := false }.run bare progress.state keepTrees
    catch hidden => job.fail <| if hidden.outcome == "error" then { hidden with outcome := "unchecked" } else hidden
  let trees := if keepTrees then state.infoState.substituteLazy.get.trees else {}
  if wantsSorries then
    let found ← sorriesIn job.input.fileMap trees
    job.findings.modify fun findings => { findings with sorries := findings.sorries ++ found }
  let (ran, saved) := if keepTrees then trees.foldl (flip traverse) (#[], #[]) else (#[command], #[])
  let ran := ran.flatMap members
  let mut claims := theoremClaims progress.state.env state.env ran
  if ran.any (declares ``Parser.Command.example) then
    let examples := exampleClaims saved
    if examples.isEmpty then
      job.fail { outcome := "unchecked", error := "an example left nothing to audit", line := job.lineOf command }
    claims := claims ++ examples
  return { state := { state with infoState := {} }, claims := progress.claims ++ claims
           autoBound := progress.autoBound ++ undeclared (implicitIn claims) command progress.state
           keepsInstances := progress.keepsInstances && keepsInstances command
           milliseconds := (← IO.monoMsNow) - started }

def parseNext (input : Parser.InputContext) (state : Command.State)
    (position : Parser.ModuleParserState) : Syntax × Parser.ModuleParserState × MessageLog :=
  let scope := state.scopes.head!
  let context : Parser.ParserModuleContext := {
    env := state.env, options := scope.opts
    currNamespace := scope.currNamespace, openDecls := scope.openDecls }
  Parser.parseCommand input context position {}

partial def restParses (input : Parser.InputContext) (state : Command.State)
    (position : Parser.ModuleParserState) : Bool :=
  let (command, position, log) := parseNext input state position
  !log.hasErrors && (Parser.isTerminalCommand command || restParses input state position)

def parseHeader (input : Parser.InputContext) :
    CheckM (TSyntax ``Parser.Module.header × Parser.ModuleParserState) := do
  let (header, position, log) ← Parser.parseHeader input
  if let some message := firstError log then throw { ← rejectionOf message with parses := false }
  return (header, position)

/-- Lean builds an empty environment to parse a header, which takes as long as a short proof. -/
def Session.afterHeader (session : Session) (input : Parser.InputContext) : CheckM Parser.ModuleParserState := do
  let text := input.inputString
  if let some (_, start) := (← session.opening.get).filter (text.startsWith ·.1) then return start
  let (header, start) ← parseHeader input
  unless header.raw.structEq session.header do reject "isolate" "other imports"
  for word in ["set_option ", "open ", "theorem ", "lemma ", "example ", "def "] do
    let opening := String.Pos.Raw.extract text 0 start.pos ++ word
    if text.startsWith opening then session.opening.set (opening, start)
  return start

def Session.commands (session : Session) (job : Job) : CheckM Progress := do
  let input := job.input
  let start ← session.afterHeader input
  let mut reusable ← session.previous.swap #[]
  -- The messages of whole commands are not kept.
  unless job.reuses && !job.allMessages do reusable := #[]
  let mut position := start
  let mut progress : Progress := { state := Command.mkState session.base }
  repeat
    let (command, next, log) := parseNext input progress.state position
    position := next
    job.gather log
    if let some message := firstError log then job.fail { ← rejectionOf message with parses := false }
    if command.isOfKind ``Parser.Command.exit then
      reject "unchecked" "#exit leaves the rest of the file unread" (job.lineOf command)
    if command.isOfKind ``Parser.Command.eoi && !session.isolated then break
    let index := (← session.previous.get).size
    if let some (_, known) := reusable[index]?.filter (·.1.eqWithInfo command) then
      progress := known
      job.findings.modify fun found => { found with savedMilliseconds := found.savedMilliseconds + known.milliseconds }
    else
      reusable := #[]
      unless session.isolated || isPlainCommand command do
        -- What is left of a command that does not parse needs no process of its own.
        if log.hasErrors then continue
        reject "isolate" "runs its own code" (job.lineOf command)
      let (before, saved) := (progress, (← job.findings.get).savedMilliseconds)
      progress ← tryCatch (advance session job before command) fun rejection =>
        throw { rejection with parses := restParses input before.state next
                               autoBound := before.autoBound ++ rejection.autoBound }
      progress := { progress with milliseconds := progress.milliseconds + (← job.findings.get).savedMilliseconds - saved }
    if Parser.isTerminalCommand command then break
    session.previous.modify (·.push (command, progress))
  return progress

def Session.elaborate (session : Session) (job : Job) : CheckM Progress := do
  let result ← (Except.ok <$> session.commands job).tryCatch (pure <| .error ·)
  let earlier := (← job.findings.get).rejection
  -- Its later files must not build on commands that failed.
  if earlier.isSome then session.previous.set #[]
  match result, earlier with
  | .ok progress, none => return progress
  | .ok _, some first => throw first
  | .error last, _ => throw <| if ["isolate", "prepare"].contains last.outcome then last else earlier.getD last

/-- Runs `examples` to find the instances of `scopes`, unless `file` holds them. -/
unsafe def Session.prepare (session : Session) (scopes : Array Name) (examples : Array String)
    (file : System.FilePath) (cancel : IO.CancelToken) : CheckM Unit := do
  unless ← file.pathExists do
    let activated : CoreM Environment := do scopes.forM activateScoped; getEnv
    let env ← (runCore session.base activated : IO Environment)
    let state := Command.mkState env
    watch.set { known := some { synthInstance := PersistentHashMap.empty.insert marker none }, learnsInstances := true }
    equations.set { learns := true }
    for text in examples do
      let job ← Job.of text cancel
      let (command, _, log) := parseNext job.input state {}
      -- A tactic that fails or is missing teaches less, and that is all.
      unless log.hasErrors do try discard <| job.run (watched command) state false catch _ => pure ()
    if ← cancel.isSet then reject "timeout" "stopped at the time limit"
    let known := (← watch.swap {}).known.getD {}
    saveInstances file { known with defEqPerm := (← equations.swap {}).known }
  let known ← readInstances file
  session.instances.forM fun (instances : IO.Ref _) => instances.modify ((scopes, known) :: ·)

unsafe def Session.open (text : String) (isolated knowsInstances : Bool) : CheckM Session := do
  let input := Parser.mkInputContext text "Attempt.lean"
  let (header, _) ← parseHeader input
  enableInitializersExecution
  let (imported, log) ← processHeader header {} {} input (trustLevel := 1024) (leakEnv := true)
    (mainModule := `Attempt)
  if let some message := firstError log then throw (← rejectionOf message "environment")
  -- Linters only warn, and a file that turns warnings into errors is isolated.
  unless isolated do Command.lintersRef.set #[]
  let base ← if isolated then pure imported else (runCore imported withAllModulesUsed : IO Environment)
  let instances ← if knowsInstances && !isolated then some <$> IO.mkRef [] else pure none
  return { base, imported, header, isolated, instances
           opening := ← IO.mkRef none, previous := ← IO.mkRef #[], families := ← IO.mkRef [] }

end LeanSieve
