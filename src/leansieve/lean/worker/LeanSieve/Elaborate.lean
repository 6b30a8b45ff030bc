import LeanSieve.EarlyStop
import LeanSieve.Plain

/-! Elaborates a file command by command, as `lean` does, and stops at the first error. -/

namespace LeanSieve
open Lean Elab

/-- A theorem or example that the author wrote. -/
structure Claim where
  /-- Holds the constant. An example lives only in an environment that Lean then discards. -/
  env : Environment
  name : Name
  isExample : Bool

def Claim.type (claim : Claim) : Expr := ((claim.env.find? claim.name).map (·.type)).getD default

/-- A file's state after some of its commands. -/
structure Progress where
  state : Command.State
  claims : Array Claim := #[]
  /-- Unknown names in claims, which Lean took for variables. -/
  autoBound : Array Name := #[]

structure Session where
  /-- The imports and nothing else; every file starts from this value. -/
  base : Environment
  header : Syntax
  /-- Whether the process ends after one file, so that the file may run its own code. -/
  isolated : Bool
  /-- The last file's commands: attempts on one theorem repeat its definitions and lemmas. -/
  previous : IO.Ref (Array (Syntax × Progress))

def localConstants (env : Environment) : Array ConstantInfo :=
  env.constants.foldStage2 (fun found _ info => found.push info) #[]

def declares (kind : SyntaxNodeKind) (command : Syntax) : Bool :=
  command.isOfKind ``Parser.Command.declaration && command[1].isOfKind kind

/-- The commands that really ran, macros expanded, and the environments saved on the way. -/
partial def traverse (tree : InfoTree) (found : Array Syntax × Array Environment) :
    Array Syntax × Array Environment :=
  match tree with
  | .context (.commandCtx context) child => traverse child (found.1, found.2.push context.env)
  | .context _ child => traverse child found
  | .node (.ofCommandInfo info) children =>
    children.foldl (flip traverse) (found.1.push info.stx, found.2)
  | .node (.ofTacticInfo _) _ => found
  | .node _ children => children.foldl (flip traverse) found
  | .hole _ => found

def members (command : Syntax) : Array Syntax :=
  if command.isOfKind ``Parser.Command.mutual then command[1].getArgs else #[command]

/-- Lean's own theorems (equations, injectivity) never carry a name that a `theorem` gave. -/
def theoremClaims (before after : Environment) (commands : Array Syntax) : Array Claim :=
  let written := commands.filter (declares ``Parser.Command.theorem)
    |>.map (lastComponent ·[1][1][0].getId.eraseMacroScopes)
  if written.isEmpty then #[] else
  (localConstants after).filterMap fun info =>
    if info matches .thmInfo _ && !before.contains info.name &&
        written.contains (lastComponent info.name.eraseMacroScopes) then
      some { env := after, name := info.name, isExample := false }
    else none

def exampleClaims (saved : Array Environment) : Array Claim :=
  saved.filterMap fun env =>
    (localConstants env).find? (lastComponent ·.name.eraseMacroScopes == "_example")
      |>.map ({ env, name := ·.name, isExample := true })

/-- Those of a claim's implicit variables that no binder declares. -/
def undeclared (implicit : Array Name) (command : Syntax) (before : Command.State) : Array Name :=
  let written := mkNullNode (before.scopes.head!.varDecls.map (·.raw) |>.push command)
  let isBinder (stx : Syntax) :=
    stx.isOfKind ``Parser.Term.implicitBinder || stx.isOfKind ``Parser.Term.strictImplicitBinder
  implicit.filter fun name => (written.find? (·.getId.getRoot == name)).isSome &&
    (written.find? fun stx => isBinder stx && stx[1].getArgs.any (·.getId == name)).isNone

def leadingImplicit : Expr → Array Name
  | .forallE name _ body info =>
    (if info.isImplicit && !name.hasMacroScopes then #[name] else #[]) ++ leadingImplicit body
  | _ => #[]

def implicitIn (claims : Array Claim) : Array Name :=
  claims.flatMap (leadingImplicit ·.type)

def elabOne (input : Parser.InputContext) (cancel : IO.CancelToken) (command : Syntax)
    (state : Command.State) (keepTrees : Bool) : CheckM Command.State := do
  let before := state
  let ref ← IO.mkRef { state with
    messages := {}, traceState := {}, snapshotTasks := #[], infoState := { enabled := keepTrees } }
  let context : Command.Context := {
    cmdPos := command.getPos?.getD 0, fileName := input.fileName, fileMap := input.fileMap
    snap? := none, cancelTk? := cancel }
  let elaboration : Command.CommandElabM Unit := Command.elabCommandTopLevel command
  let (_, result) ← IO.FS.withIsolatedStreams (m := BaseIO) <|
    (elaboration context ref).toBaseIO
  let state ← ref.get
  let messages := state.snapshotTasks.foldl (init := state.messages) fun log task =>
    task.get.getAll.foldl (· ++ ·.diagnostics.msgLog) log
  let stopped ← stoppedAt.swap none
  if ← cancel.isSet then reject "timeout" "stopped at the time limit"
  if let some message := firstError messages <|> stopped.map (·.error) then
    let implicit := (stopped.map (·.implicit)).getD (implicitIn (theoremClaims before.env state.env #[command]))
    throw { ← rejectionOf message with autoBound := undeclared implicit command before }
  if let .error exception := result then
    reject "error" (← exception.toMessageData.toString) (input.fileMap.toPosition context.cmdPos).line
  return state

/-- `command` with no `#guard_msgs` around a declaration, if it has one. -/
def unguarded (command : Syntax) : Option Syntax :=
  let hidesDeclaration (stx : Syntax) := stx.isOfKind ``guardMsgsCmd &&
    (stx.find? (·.isOfKind ``Parser.Command.declaration)).isSome
  let rec strip : Nat → Syntax → Syntax
    | 0, stx => stx
    | fuel + 1, stx => Id.run <| stx.replaceM fun inner =>
      pure <| if hidesDeclaration inner then some (strip fuel inner.getArgs.back!) else none
  (command.find? hidesDeclaration).map fun _ => strip 64 command

def advance (session : Session) (input : Parser.InputContext) (cancel : IO.CancelToken)
    (progress : Progress) (command : Syntax) : CheckM Progress := do
  let line := (input.fileMap.toPosition (command.getPos?.getD 0)).line
  -- Info trees cost time, and only an example or a macro needs them to be audited.
  let keepTrees := session.isolated || !command.isOfKind ``Parser.Command.declaration ||
    declares ``Parser.Command.example command
  -- A file with its own macros may have given any tactic another meaning.
  let toRun := if session.isolated then command else watched command
  let state ← elabOne input cancel toRun progress.state keepTrees
  if let some bare := unguarded command then
    try discard <| elabOne input cancel bare progress.state keepTrees
    catch hidden => throw <| if hidden.outcome == "error" then { hidden with outcome := "unchecked" } else hidden
  let (ran, saved) :=
    if keepTrees then state.infoState.substituteLazy.get.trees.foldl (flip traverse) (#[], #[])
    else (#[command], #[])
  let ran := ran.flatMap members
  let mut claims := theoremClaims progress.state.env state.env ran
  if ran.any (declares ``Parser.Command.example) then
    let examples := exampleClaims saved
    if examples.isEmpty then reject "unchecked" "an example left nothing to audit" line
    claims := claims ++ examples
  return { state := { state with infoState := {} }, claims := progress.claims ++ claims
           autoBound := progress.autoBound ++ undeclared (implicitIn claims) command progress.state }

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

def inputOf (text : String) : Parser.InputContext := Parser.mkInputContext text "Attempt.lean"

def parseHeader (input : Parser.InputContext) :
    CheckM (TSyntax ``Parser.Module.header × Parser.ModuleParserState) := do
  let (header, position, log) ← Parser.parseHeader input
  if let some message := firstError log then throw { ← rejectionOf message with parses := false }
  return (header, position)

def Session.elaborate (session : Session) (text : String) (cancel : IO.CancelToken) :
    CheckM Progress := do
  let input := inputOf text
  let (header, start) ← parseHeader input
  unless header.raw.structEq session.header do reject "isolate" "other imports"
  let mut reusable ← session.previous.swap #[]
  let mut position := start
  let mut progress : Progress := { state := Command.mkState session.base }
  repeat
    let (command, next, log) := parseNext input progress.state position
    position := next
    if let some message := firstError log then throw { ← rejectionOf message with parses := false }
    let line := (input.fileMap.toPosition (command.getPos?.getD 0)).line
    if command.isOfKind ``Parser.Command.exit then
      reject "unchecked" "#exit leaves the rest of the file unread" line
    if command.isOfKind ``Parser.Command.eoi && !session.isolated then break
    let index := (← session.previous.get).size
    if let some (_, known) := reusable[index]?.filter (·.1.eqWithInfo command) then
      progress := known
    else
      reusable := #[]
      unless session.isolated || isPlainCommand command do reject "isolate" "runs its own code"
      let before := progress
      progress ← tryCatch (advance session input cancel before command) fun rejection =>
        throw { rejection with parses := restParses input before.state next
                               autoBound := before.autoBound ++ rejection.autoBound }
    if Parser.isTerminalCommand command then break
    session.previous.modify (·.push (command, progress))
  return progress

unsafe def Session.open (text : String) (isolated : Bool) : CheckM Session := do
  let input := inputOf text
  let (header, _) ← parseHeader input
  enableInitializersExecution
  let (base, log) ← processHeader header {} {} input (trustLevel := 1024) (leakEnv := true)
    (mainModule := `Attempt)
  if let some message := firstError log then throw (← rejectionOf message "environment")
  -- Linters only warn, and a file that turns warnings into errors is isolated.
  unless isolated do Command.lintersRef.set #[]
  return { base, header, isolated, previous := ← IO.mkRef #[] }

end LeanSieve
