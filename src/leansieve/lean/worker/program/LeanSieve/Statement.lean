import LeanSieve.Elaborate
import LeanSieve.Meaning

/-! What a statement asks for, and whether an attempt supplies it. -/

namespace LeanSieve
open Lean Meta Elab

structure Wanted where
  name : String
  /-- Its type. An example or a definition has one for each choice of section variables. -/
  types : Array Nat
  isProposition : Bool
  /-- For a definition that another goal mentions: its own node. -/
  answer : Option Nat := none
  /-- Whether its claim has an `answer(sorry)`, which the attempt fills in. -/
  asksForAnswer : Bool := false
  deriving ToJson, FromJson

structure Statement where
  nodes : Array Node
  goals : Array Wanted
  /-- The definitions that it gives in full, which therefore complete no goal. -/
  finished : Array String
  /-- The text of each command, by which an attempt's copies of them are known. -/
  commands : Array String
  deriving ToJson, FromJson

/-- Not those that Lean makes on the side, such as `match_1` and `proof_1`. -/
def isWritten (env : Environment) (info : ConstantInfo) : Bool :=
  (info matches .thmInfo _ | .defnInfo _ | .opaqueInfo _) && !isAuxRecursor env info.name &&
    !env.isProjectionFn info.name &&
    (declRangeExt.find? (level := .private) (asyncMode := .local) env info.name).isSome

/-- Whether it holds a `sorry` itself, and not merely uses another declaration that does. -/
partial def isLeftOpen (env : Environment) (name : Name) : Bool := (visit name).run' {} |>.run
where visit (name : Name) : StateM NameSet Bool := do
  modify (·.insert name)
  let parts := [name, Compiler.mkUnsafeRecName name].filterMap fun name =>
    (env.find? name).bind (·.value? (allowOpaque := true))
  parts.anyM fun value => value.getUsedConstants.anyM fun used => do
    if used == ``sorryAx then return true
    if (← get).contains used || (env.getModuleIdxFor? used).isSome then return false
    if (env.find? used).all (isWritten env) then return false
    visit used

def isOpenAnswer (stx : Syntax) : Bool :=
  stx[0].isToken "answer(" && stx[1].isOfKind ``Parser.Term.sorry

def mostVariants := 1024

/-- Outside a `theorem`, the proof decides which section variables join the type. -/
def typesWithVariables (before : Command.State) (command : Syntax) (trees : PersistentArray InfoTree) :
    IO (Array Expr) := do
  let some body := (command.find? (·.isOfKind ``Parser.Command.declValSimple)).map (·[1]) | return #[]
  let found := trees.foldl (init := none) fun found tree => tree.foldInfo (init := found)
    fun context info found => found <|> do
      guard (info.stx.getRange? == body.getRange?)
      match info with
      | .ofTermInfo term => return (context, term.lctx, ← term.expectedType?)
      | .ofTacticInfo tactic =>
        let goal ← tactic.mctxBefore.findDecl? (← tactic.goalsBefore.head?)
        return ({ context with mctx := tactic.mctxBefore }, goal.lctx, goal.type)
      | _ => none
  let some ((context : ContextInfo), (scope : LocalContext), (type : Expr)) := found | return #[]
  context.runMetaM scope do
    let locals ← scope.getFVars.filterM fun fvar => return !(← fvar.fvarId!.getDecl).isAuxDecl
    let count := before.scopes.head!.varUIds.size
    let own ← instantiateMVars (← mkForallFVars (locals.extract count) type)
    let variables := locals.take count
    let mut types := #[← mkForallFVars variables own]
    -- Each variable is left out or kept, from the last, unless something that is kept uses it.
    let mut suffixes := #[own]
    for fvar in variables.reverse do
      let kept ← suffixes.mapM fun type => do instantiateMVars (← mkForallFVars #[fvar] type)
      suffixes := (suffixes.filter (!·.containsFVar fvar.fvarId!) ++ kept).take mostVariants
    return (← (types ++ suffixes).mapM instantiateMVars).filter (!·.hasMVar)

def Session.readStatement (session : Session) (text : String) (cancel : IO.CancelToken) :
    CheckM Statement := do
  let session := { session with previous := ← IO.mkRef #[], speedUps := {} }
  let job := { ← Job.of text cancel with trusts := fun _ => true }
  let final ← session.elaborate job
  let mut before := session.start job
  let mut unproved : Array (Claim × Array Expr × Bool) := #[]
  for (command, after) in ← session.previous.get do
    let env := after.state.env
    let written := (localConstants env).filter fun info =>
      !before.state.env.contains info.name && isWritten env info
    let examples := (after.claims.extract before.claims.size).filter (·.isExample)
    for claim in written.map ({ env, name := ·.name, isExample := false : Claim }) ++ examples do
      unless isLeftOpen claim.env claim.name do continue
      let isTheorem := (command.find? fun part =>
        part.isOfKind ``Parser.Command.theorem || part.isOfKind `lemma).isSome
      let mut variants := #[]
      if !isTheorem && written.size + examples.size == 1 && !before.state.scopes.head!.varUIds.isEmpty then
        let again ← withTrust (some {}) (job.run command before.state (keepTrees := true))
        variants ← typesWithVariables before.state command again.infoState.substituteLazy.get.trees
      unproved := unproved.push (claim, variants, (command.find? isOpenAnswer).isSome)
    before := after
  if unproved.isEmpty then
    let some claim := final.claims.back? | reject "no_theorem" "it holds no theorem and no `sorry`"
    unproved := #[(claim, #[], false)]
  let spelled : StateT Spelling IO _ := unproved.mapM fun (claim, variants, asksForAnswer) => do
    let type := claim.type
    return { name := toString (privateToUserName claim.name), asksForAnswer
             types := ← (#[type] ++ variants).mapM (spellType final.state.env claim.env)
             isProposition := ← runCore claim.env (isProp type).run' : Wanted }
  let (goals, spelling) ← spelled.run {}
  let goals := goals.zipWith (bs := unproved) fun goal (claim, _) =>
    { goal with answer := spelling.constants.find? claim.name }
  let finished := (localConstants final.state.env).filter fun info =>
    isWritten final.state.env info && unproved.all (·.1.name != info.name)
  return { nodes := spelling.nodes, goals, finished := finished.map (lastComponent ·.name)
           commands := (← session.previous.get).map (textOf ·.1) }

/-- Gives each goal a declaration of its own, from `options`: its possible types and partners. -/
partial def assign (wanted given : Array Node) (options : List (Array (Nat × Nat × Nat × Bool)))
    (taken : List Nat) (matching : Matching) : Option Matching :=
  match options with
  | [] => some matching
  | first :: rest => first.findSome? fun (candidate, want, give, hasHoles) => do
    guard (!taken.contains candidate)
    let (_, matching) ← (agrees wanted given want give hasHoles).run matching
    assign wanted given rest (candidate :: taken) matching

def isSameConstant (first second : ConstantInfo) : Bool :=
  let constructors : ConstantInfo → List Name := fun | .inductInfo type => type.ctors | _ => []
  first.type == second.type && first.levelParams == second.levelParams && first.isDefinition == second.isDefinition &&
    first.value? true == second.value? true && constructors first == constructors second

/-- Rejects the attempt unless it completes every goal. Returns the constants that are its answers. -/
def Statement.metBy (statement : Statement) (final : Environment) (candidates : Array Claim) :
    CheckM (Array (String × Name)) := do
  for claim in candidates.filter (·.isExample) do
    for info in localConstants claim.env do
      unless info matches .thmInfo _ || (final.find? info.name).all (isSameConstant info) do
        reject "unchecked" s!"`{info.name}` means one thing in an example and another after it"
  let spelled : StateT Spelling IO _ := candidates.mapM fun claim =>
    spellType final claim.env claim.type
  let (types, spelling) ← spelled.run {}
  let options ← (statement.goals.filter (·.answer.isNone)).mapM fun goal => do
    let mut found := #[]
    for claim in candidates, give in types, index in [:types.size] do
      if !goal.isProposition && statement.finished.contains (lastComponent claim.name) &&
        !goal.name.endsWith (lastComponent claim.name) then continue
      for want in goal.types do
        if ((agrees statement.nodes spelling.nodes want give goal.asksForAnswer).run {}).isSome then
          found := found.push (index, want, give, goal.asksForAnswer)
    if found.isEmpty then
      reject "wrong_statement" s!"nothing in the file means what the statement's `{goal.name}` means"
    return found
  let some matching := assign statement.nodes spelling.nodes options.toList [] {}
    | reject "wrong_statement" "each goal needs a declaration of its own, with the same answers"
  return statement.goals.filterMap fun goal => do
    let (_, give) ← matching.partners.find? (some ·.1 == goal.answer)
    let (name, _) ← spelling.constants.toList.find? (·.2 == give)
    return (goal.name, name)

end LeanSieve
