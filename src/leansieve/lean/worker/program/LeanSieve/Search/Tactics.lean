import LeanSieve.Search.Goals
import LeanSieve.SpeedUps.Instances

/-! Tactic states: opens a theorem, and runs a tactic on any state that came of it. -/

namespace LeanSieve
open Lean Meta Elab

structure TacticState where
  core : Core.State
  mctx : MetavarContext
  goals : List MVarId

structure OpenTheorem where
  context : Core.Context
  name : Option Name
  levels : List Name
  known : Option InstancesInUse
  states : Array TacticState

initialize theoremInHand : IO.Ref (Option OpenTheorem) ← IO.mkRef none

/-- A failed `grind` attaches diagnostics that take longer to print than it took to fail. -/
partial def withoutTraces : MessageData → MessageData
  | .trace .. => .nil
  | .compose first second => .compose (withoutTraces first) (withoutTraces second)
  | .withContext context inner => .withContext context (withoutTraces inner)
  | .withNamingContext context inner => .withNamingContext context (withoutTraces inner)
  | .nest depth inner => .nest depth (withoutTraces inner)
  | .group inner => .group (withoutTraces inner)
  | .tagged tag inner => .tagged tag (withoutTraces inner)
  | other => other

def OpenTheorem.run (opened : OpenTheorem) (state : TacticState) (cancel : IO.CancelToken)
    (action : Tactic.TacticM α) : CheckM (α × TacticState) := do
  let context := { opened.context with cancelTk? := cancel, initHeartbeats := ← IO.getNumHeartbeats }
  watch.set { help := ← helpOf opened.known, isInStep := true }
  let term := (action { elaborator := .anonymous, recover := false }).run { goals := state.goals }
  let inMeta := term.run' { declName? := opened.name, errToSorry := false } { levelNames := opened.levels }
  let core := (inMeta.run {} { mctx := state.mctx, cache := (opened.known.map (·.cache)).getD {} })
    |>.run context { state.core with messages := {} }
  let (_, result) ← IO.FS.withIsolatedStreams (m := BaseIO) core.toBaseIO
  if ← cancel.isSet then reject "timeout" "stopped at the time limit"
  match result with
  | .error exception => reject "error" (← (withoutTraces exception.toMessageData).toString)
  | .ok (((value, tactic), metaState), core) =>
    if let some message := firstError core.messages then reject "error" (← message.data.toString)
    return (value, { core, mctx := metaState.mctx, goals := tactic.goals })

def stubsUnder (env : Environment) (follow : ConstantInfo → Bool) (expr : Expr) : List Name :=
  (restsOn env follow expr).toList.filter fun name =>
    ((env.find? name).bind (·.value? (allowOpaque := true))).any (·.hasSorry)

/-- Also looks under binders, where a half-built proof is held back from its goal. -/
partial def leavesSorry (goal : MVarId) : MetaM Bool := do
  let proof ← instantiateMVars (.mvar goal)
  if proof.hasSorry || !(stubsUnder (← getEnv) (· matches .thmInfo _) proof).isEmpty then return true
  (proof.collectMVars {}).result.anyM fun hole => do
    let some delayed ← getDelayedMVarAssignment? hole | return false
    leavesSorry delayed.mvarIdPending

def isNative : Syntax → Bool
  | .atom _ keyword => keyword == "native_decide" || keyword == "bv_decide"
  | stx => stx.getId == `native

/-- As the body of a `by`, which is how the finished proof will hold it. -/
def runText (text : String) (allowNative := false) : Tactic.TacticM Unit := do
  let source := "by\n  " ++ text.replace "\n" "\n  "
  let block ← ofExcept (Parser.runParserCategory (← getEnv) `term source "tactic")
  unless block.isOfKind ``Parser.Term.byTactic do throwError "not a tactic"
  if (block.find? fun part => runsCodeHere part && !(allowNative && isNative part)).isSome then
    throwError "a step may not run its own code; native_decide needs --allow-native"
  withTheReader Core.Context ({ · with fileMap := source.toFileMap }) do
    Tactic.evalTactic block[1]
    Term.synthesizeSyntheticMVarsNoPostponing
  Tactic.pruneSolvedGoals

/-- Goals that share no metavariable are proved apart; otherwise all stay together. -/
def independentParts (goals : List MVarId) : MetaM (List (List MVarId)) := do
  let entangled ← goals.anyM fun goal => goal.withContext do
    let types := (← visibleLocals).map (·.type) |>.push (← goal.getType)
    return !(← isProp (← goal.getType)) || (← types.mapM instantiateMVars).any (·.hasExprMVar)
  return if entangled then [goals] else goals.map ([·])

def keep (opened : OpenTheorem) (state : TacticState)
    (cancel : IO.CancelToken) (named : Bool) : CheckM Json := do
  let ((rename, goals), state) ← opened.run state cancel do
    let rename ← if named then (← Tactic.getGoals).head?.bindM (naming ·) else pure none
    rename.forM runText
    return (rename, ← (← Tactic.getGoals).mapM (describe ·))
  let number ← theoremInHand.modifyGet fun
    | some own => (own.states.size, some { own with states := own.states.push state })
    | none => (0, none)
  return json% { number: $number, rename: $rename, goals: $goals }

def step (number : Nat) (tactic : String)
    (apart allowNative : Bool) (cancel : IO.CancelToken) : CheckM Json := do
  let some opened ← theoremInHand.get | reject "crash" "no theorem is open"
  let some before := opened.states[number]? | reject "crash" "no such state"
  let ((admitted, parts), after) ← opened.run before cancel do
    runText tactic allowNative
    let goals ← Tactic.getGoals
    let parts ← if apart then independentParts goals else pure [goals]
    return (← before.goals.anyM (leavesSorry ·), parts)
  if admitted then reject "sorry" "the step leaves a `sorry`"
  let states ← parts.mapM fun goals => keep opened { after with goals } cancel apart
  let messages ← after.core.messages.toList.mapM (·.data.toString)
  return json% { states: $states, messages: $messages }

/-- The words that begin a tactic. -/
def tacticWords (env : Environment) : List String :=
  let category := (Parser.parserExtension.getState env).categories.find? `tactic
  category.elim [] (·.tables.leadingTable.keys.map (·.toString false))

/-- The last command that holds a `sorry`, and the file's state before it. -/
def lastOpenCommand (session : Session) (job : Job) : CheckM (Syntax × Progress) := do
  discard <| { session with speedUps := { session.speedUps with helpFor := fun _ _ => pure none } }.elaborate { job with trusts := fun _ => true }
  let commands := (← session.previous.get).popWhile fun (command, _) => (command.find? isSorry).isNone
  let some (command, _) := commands.back? | reject "no_theorem" "it holds no theorem"
  return (command, (commands.pop.back?.map (·.2)).getD { state := Command.mkState session.base })

/-- The command that follows `context`, which is the start of the job's text. -/
def commandAfter (session : Session) (job : Job) (context : String) : CheckM (Syntax × Progress) := do
  let before ← session.elaborate { ← Job.of context job.cancel with reuses := true, decides := false }
  let (command, _, log) := parseNext job.input before.state { pos := context.rawEndPos }
  if let some message := firstError log then throw (← rejectionOf message)
  return (command, before)

/-- Opens the last `sorry` of `text`. With a `context`, the proof after it may break off there. -/
def openTheorem (session : Session) (text : String)
    (context : Option String) (cancel : IO.CancelToken) : CheckM Json := do
  theoremInHand.set none
  let job := { ← Job.of text cancel with allMessages := context.isSome, goesOn := context.isSome, decides := false }
  let (command, progress) ← context.elim (lastOpenCommand session job) (commandAfter session job)
  let isTrusted := session.isolated && context.isNone
  session.admit job command isTrusted
  let (input, before) := (job.input, progress.state)
  let known ← instancesFor progress command
  watch.set {}
  let after ← withTrust (if isTrusted then some {} else none) (job.run command before (keepTrees := true))
  let found : Option (ContextInfo × TacticInfo) := after.infoState.substituteLazy.get.trees.foldl (init := none) fun found tree =>
    tree.foldInfo (init := found) fun context info found =>
      match info with
      | .ofTacticInfo tactic =>
        let place (info : TacticInfo) := info.stx.getPos?.getD 0
        if isSorry tactic.stx && found.all (place ·.2 < place tactic) then some (context, tactic) else found
      | _ => found
  let some (context, tactic) := found | reject "no_theorem" "it does not end in a theorem"
  let opened : OpenTheorem := {
    name := context.parentDecl?, levels := before.scopes.head!.levelNames, states := #[], known
    context := {
      fileName := input.fileName, fileMap := input.fileMap, options := context.options
      currNamespace := context.currNamespace, openDecls := context.openDecls
      maxRecDepth := maxRecDepth.get context.options } }
  -- The environment already holds the goal itself, which instance search would find first.
  let env := instanceExtension.modifyState context.env (·.eraseCore (context.parentDecl?.getD .anonymous))
  let root : TacticState := {
    mctx := tactic.mctxBefore, goals := tactic.goalsBefore
    core := { env, ngen := context.ngen.mkChild.1, infoState := { enabled := false }
              auxDeclNGen := { namePrefix := context.parentDecl?.getD `goal } } }
  theoremInHand.set opened
  let ((declared, stubs), _) ← opened.run root cancel <| Tactic.withMainContext do
    let types := (← visibleLocals).map (·.type) |>.push (← Tactic.getMainTarget)
    let claim := mkAppN (mkConst ``True) (← types.mapM instantiateMVars)
    let env ← getEnv
    return (← declarations (restsOn env (fun _ => true) claim),
      (stubsUnder env (fun _ => true) claim).map privateToUserName)
  let state ← keep opened root cancel (named := false)
  return json% { state: $state, declarations: $declared, stubs: $stubs, tactics: $(tacticWords env) }

def tacticStates : Plugin where
  operations := [
    ("theorem", fun session request cancel => do
      openTheorem session (← field String request "text") (← field (Option String) request "context") cancel),
    ("tactic", fun _ request cancel => do
      step (← field Nat request "state") (← field String request "text") (← field Bool request "apart")
        (← field Bool request "allowNative") cancel)]

end LeanSieve
