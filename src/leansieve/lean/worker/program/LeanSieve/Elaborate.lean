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
  /-- Whether the commands so far leave a speed-up's help sound. -/
  keepsHelp : Bool := true
  /-- Whether the statement's commands would still mean here what they mean there. -/
  keepsWording : Bool := true
  /-- The constants of the commands whose code may run. -/
  trusted : NameSet := {}
  milliseconds : Nat := 0

/-- Where speed-ups plug in. With these defaults, the core runs alone. -/
structure SpeedUps where
  keepsHelp : Syntax → Bool := fun _ => true
  helpFor : Progress → Syntax → CheckM (Option Help) := fun _ _ => pure none
  /-- Runs a command, and may reuse the work on earlier files. -/
  runReusing : Job → Syntax → Command.State → CheckM Command.State :=
    fun job command before => job.run (watched command) before false
  /-- Drops what `runReusing` kept of the last theorem. -/
  forgetLast : IO Unit := pure ()

structure Session where
  /-- The imports and nothing else; every file starts from this value. -/
  base : Environment
  header : Syntax
  /-- A file that had this header, through the word after it, and where its commands began. -/
  opening : IO.Ref (Option (String × Parser.ModuleParserState))
  /-- Whether the process ends after one file, which it elaborates just as `lean` does. -/
  isolated : Bool
  /-- Whether an attempt's own code is refused. -/
  guarded : Bool
  /-- The last file's commands: attempts on one theorem repeat its definitions and lemmas. -/
  previous : IO.Ref (Array (Syntax × Progress))
  speedUps : SpeedUps := {}

def Session.start (session : Session) (job : Job) : Progress :=
  let ofLean := internal.cmdlineSnapshots.set (Elab.async.set {} true) true
  { state := Command.mkState session.base {} (if session.isolated && job.decides then ofLean else {}) }

def Session.admit (session : Session) (job : Job) (command : Syntax) (isTrusted : Bool) : CheckM Unit :=
  unless isPlainCommand command || session.isolated && (isTrusted || !session.guarded) do
    reject "own_code" "it runs code of its own" (job.lineOf command)

/-- `command` with no `#guard_msgs` around a declaration, if it has one. -/
def unguarded (command : Syntax) : Option Syntax :=
  let hidesDeclaration (stx : Syntax) := stx.isOfKind ``guardMsgsCmd &&
    (stx.find? (·.isOfKind ``Parser.Command.declaration)).isSome
  let rec strip : Nat → Syntax → Syntax
    | 0, stx => stx
    | fuel + 1, stx => Id.run <| stx.replaceM fun inner =>
      pure <| if hidesDeclaration inner then some (strip fuel inner.getArgs.back!) else none
  (command.find? hidesDeclaration).map fun _ => strip 64 command

def resultOf (action : CheckM α) : CheckM (Except Rejection α) := ExceptT.lift action.run

/-- Runs a command in a process that many files share, with every speed-up that cannot have
changed its result. -/
def Session.runShared (session : Session) (job : Job) (progress : Progress) (command : Syntax)
    (keepTrees : Bool) : CheckM Command.State := do
  let limit := (heartbeatLimit command (Core.getMaxHeartbeats progress.state.scopes.head!.opts)).filter fun _ => job.decides
  let wantIndex : CheckM Unit := reject "index" "it searches the library"
  let keepClear (used : Nat) : CheckM Unit := unless limit.all (isClearOf · used job.isBare) do
    -- A sibling that repeats a known failure would not count its heartbeats.
    session.speedUps.forgetLast
    reject (if limit.all (isClearOf · used true) then "recount" else "near_limit") "it is near its limit of heartbeats"
  let run (help : Option Help) (shares : Bool) : CheckM (Except Rejection Command.State) := do
    let started ← IO.getNumHeartbeats
    watch.set { stopsEarly := !job.goesOn, keepsMessages := job.allMessages, unindexed := job.unindexed
                help, usefulHeartbeats := limit.getD 0 }
    let result ← resultOf <| if shares then session.speedUps.runReusing job command progress.state
      else job.run (watched command) progress.state keepTrees
    let used := (← IO.getNumHeartbeats) - started
    if (← watch.get).wantsIndex then wantIndex
    job.findings.modify fun findings => { findings with heartbeats := max findings.heartbeats used }
    unless ← job.cancel.isSet do keepClear used
    return result
  keepClear 0
  if !job.unindexed.isEmpty && reaches job.unindexed (watched command) then wantIndex
  if job.isBare then return ← ofExcept (← run none false)
  let (help, findings) := (← session.speedUps.helpFor progress command, ← job.findings.get)
  let result ← run help (job.reuses && !keepTrees)
  unless help.isSome && (← watch.get).metLimit && !(← job.cancel.isSet) do return ← ofExcept result
  job.findings.set findings
  ofExcept (← run none false)

def advance (session : Session) (job : Job) (progress : Progress) (command : Syntax) (isTrusted : Bool) :
    CheckM Progress := do
  let started ← IO.monoMsNow
  let wantsSorries := job.allMessages && (command.find? isSorry).isSome
  -- Info trees cost time, and only an example or a macro needs them to be audited.
  let keepTrees := session.isolated || job.isBare || wantsSorries || declares ``Parser.Command.example command ||
    !command.isOfKind ``Parser.Command.declaration
  let mayRun := isTrusted || isBareNotation command
  let namesIn (env : Environment) := if mayRun then (localConstants env).map (·.name) else #[]
  let earlier := NameSet.ofArray (namesIn progress.state.env)
  -- A file with its own macros may have given any tactic another meaning, so none is watched.
  let state ← withTrust (if mayRun then earlier.filter (!progress.trusted.contains ·) else none) <|
    if session.isolated then job.run command progress.state keepTrees
    else session.runShared job progress command keepTrees
  if let some bare := unguarded command then
    try discard <| { job with allMessages := false, goesOn := false }.run bare progress.state keepTrees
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
           keepsHelp := progress.keepsHelp && session.speedUps.keepsHelp command
           keepsWording := progress.keepsWording && (isTrusted || keepsWording command)
           trusted := progress.trusted.insertMany ((namesIn state.env).filter (!earlier.contains ·))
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
  unless header.raw.structEq session.header do reject "own_code" "its imports cannot be told from its commands"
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
  let mut progress := session.start job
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
      -- What is left of a command that does not parse needs no process of its own.
      if log.hasErrors && !session.isolated && !isPlainCommand command then continue
      let isTrusted := session.isolated && progress.keepsWording && job.trusts (textOf command)
      session.admit job command isTrusted
      let (before, saved) := (progress, (← job.findings.get).savedMilliseconds)
      progress ← tryCatch (advance session job before command isTrusted) fun rejection =>
        throw { rejection with parses := restParses input before.state next
                               autoBound := before.autoBound ++ rejection.autoBound }
      progress := { progress with milliseconds := progress.milliseconds + (← job.findings.get).savedMilliseconds - saved }
    if Parser.isTerminalCommand command || (← job.findings.get).deferred.isSome then break
    session.previous.modify (·.push (command, progress))
  return progress

def Session.elaborate (session : Session) (job : Job) : CheckM Progress := do
  let result ← resultOf (session.commands job)
  let earlier := (← job.findings.get).rejection
  -- Its later files must not build on commands that failed.
  if earlier.isSome then session.previous.set #[]
  match result, earlier with
  | .ok progress, none => return progress
  | .ok _, some first => throw first
  | .error last, _ => throw <| if ["own_code", "near_limit", "recount", "prepare", "index"].contains last.outcome then last else earlier.getD last

unsafe def Session.open (text : String) (isolated guarded : Bool) (importing : CheckM Environment → CheckM Environment) :
    CheckM Session := do
  let input := Parser.mkInputContext text "Attempt.lean"
  let (header, _) ← parseHeader input
  enableInitializersExecution
  let imported ← importing do
    let (imported, log) ← processHeader header {} {} input (trustLevel := 1024) (leakEnv := true) (mainModule := `Attempt)
    if let some message := firstError log then throw (← rejectionOf message "environment")
    return imported
  if guarded then setTrap
  -- Linters only warn, and a file that turns warnings into errors is isolated.
  unless isolated do Command.lintersRef.set #[]
  return { base := imported, header, isolated, guarded, opening := ← IO.mkRef none, previous := ← IO.mkRef #[] }

end LeanSieve
