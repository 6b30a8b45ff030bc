import LeanSieve.Serve

/-! What every proof would work out again about the library: instances such as `AddLeftMono ℝ`,
and the types of the library's terms.

Lean forgets all that after each theorem. We find it once, by running fixed examples, and put it
into each proof's caches. What other attempts found is never added, so their order cannot matter. -/

namespace LeanSieve
open Lean Meta Elab

abbrev KnownInstances := Meta.Cache

/-- Known instances, and the table of instances under which they hold. -/
structure InstancesInUse where
  cache : KnownInstances
  table : Instances
  /-- Set while the fixed examples run, which add to `cache`. -/
  isLearning : Bool := false

initialize instancesInUse : IO.Ref (Option InstancesInUse) ← IO.mkRef none

/-- By their scopes. None if the library is too small for them to matter. -/
initialize loadedInstances : IO.Ref (Option (List (Array Name × KnownInstances))) ← IO.mkRef none

/-- The open namespaces that bear on instance search. Of two rival instances the later one wins, so
they are kept in the order of their opening. Each such list has known instances of its own. -/
initialize instanceScopes : SimpleScopedEnvExtension Name (Array Name) ←
  registerSimpleScopedEnvExtension { initial := #[], addEntry := Array.push }

def withInstanceScopes (env : Environment) : Environment :=
  let scopesOf {α β σ} [Inhabited σ] (extension : ScopedEnvExtension α β σ) : List Name :=
    (extension.ext.getState env (asyncMode := .local)).scopedEntries.map.toList.map (·.1)
  let scopes := scopesOf instanceExtension ++ scopesOf unificationHintExtension ++ scopesOf reducibilityExtraExt
  scopes.eraseDups.foldl (init := env) fun env scope => instanceScopes.addScopedEntry env scope scope

/-- Whether the command leaves instance search among the library's constants as it was, during
the command and after it. -/
partial def keepsInstances (command : Syntax) : Bool :=
  let declarations := [``Parser.Command.theorem, ``Parser.Command.example, ``Parser.Command.definition,
    ``Parser.Command.abbrev]
  let setsOnly (harmless : List Name) := (optionsSetIn command).all (harmless.contains ·.1.getRoot)
  let harmless := [`maxHeartbeats, `linter, `pp, `autoImplicit]
  if command.isOfKind ``Parser.Command.set_option then setsOnly (`maxRecDepth :: harmless)
  else if !setsOnly harmless then false
  else if command.isOfKind ``Parser.Command.in then
    command[0].isOfKind ``Parser.Command.set_option && keepsInstances command[2]
  else if command.isOfKind `lemma || declarations.contains command[1].getKind then
    (command.find? fun part => part.isOfKind ``Parser.Term.attributes || part.isToken "deriving").isNone
  else [``Parser.Command.open, ``Parser.Command.namespace, ``Parser.Command.section, ``Parser.Command.end,
    ``Parser.Command.variable, ``Parser.Command.moduleDoc].contains command.getKind

def isAboutLibrary (env : Environment) (expr : Expr) : Bool :=
  !expr.hasMVar && !expr.hasFVar && Option.isNone (expr.find? fun
    | .const name _ => (env.getModuleIdxFor? name).isNone
    | _ => false)

/-- Shows that a cache already holds the known instances. -/
def marker : SynthInstanceCacheKey := { localInsts := #[], type := mkConst `known, synthPendingDepth := 0 }

def withEntries [BEq α] [Hashable α] (known own : PersistentHashMap α β) (fits : α → β → Bool := fun _ _ => true) :=
  own.foldl (init := known) fun known key value => if fits key value then known.insert key value else known

/-- About what plain Lean spends to find them again, which a long proof may do very often. -/
def refillHeartbeats := 100 * 1000

/-- Called before each step, because Lean empties its caches whenever the environment changes. -/
def recall (known : InstancesInUse) : MetaM Unit := do
  if (← get).cache.synthInstance.contains marker then return
  -- Tactics such as `classical` add instances for a while.
  unless unsafe ptrEq (instanceExtension.getState (← getEnv)) known.table do return
  IO.addHeartbeats refillHeartbeats
  modifyCache fun cache => { cache with
    synthInstance := withEntries known.cache.synthInstance cache.synthInstance
    inferType := withEntries known.cache.inferType cache.inferType
    funInfo := withEntries known.cache.funInfo cache.funInfo }

/-- Adds what the caches hold about the library alone. -/
def learn (known : KnownInstances) : MetaM KnownInstances := do
  let (isFixed, cache) := (isAboutLibrary (← getEnv), (← get).cache)
  return {
    synthInstance := withEntries known.synthInstance cache.synthInstance fun key result =>
      !known.synthInstance.contains key && key.localInsts.isEmpty && isFixed key.type &&
        result.all fun found => found.mvars.isEmpty && isFixed found.expr
    inferType := withEntries known.inferType cache.inferType fun key type =>
      !known.inferType.contains key && isFixed key.expr && isFixed type
    funInfo := withEntries known.funInfo cache.funInfo fun key _ => !known.funInfo.contains key && isFixed key.expr }

def withInstances : Help := fun step => do
  let some known ← instancesInUse.get | step
  -- An example finds only the instances again, as `learn` goes through whole caches.
  recall (if known.isLearning then { known with cache := { synthInstance := known.cache.synthInstance } } else known)
  try step
  finally
    if known.isLearning then
      instancesInUse.set (← (← instancesInUse.get).mapM fun known => return { known with cache := ← learn known.cache })

def helpOf (known : Option InstancesInUse) : IO (Option Help) := do
  instancesInUse.set known
  return known.map fun _ => withInstances

/-- Finding them takes seconds, which must not count towards a check's limit. -/
def instancesFor (progress : Progress) (command : Syntax) : CheckM (Option InstancesInUse) := do
  let some loaded ← loadedInstances.get | return none
  let hasSteps := (command.find? (·.isOfKind ``Parser.Term.byTactic)).isSome
  let hasDepth := maxRecDepth.get progress.state.scopes.head!.opts ≥ defaultMaxRecDepth
  unless hasSteps && hasDepth && progress.keepsHelp && keepsInstances command do return none
  let scopes := instanceScopes.getState progress.state.env
  let some cache := loaded.lookup scopes | reject "prepare" (toJson scopes).compress
  return some { cache, table := instanceExtension.getState progress.state.env }

/-- Runs the request's `examples` to find the instances of its `scopes`, and writes them to its `file`. -/
unsafe def findInstances : Operation := fun session request cancel => do
  let (scopes, file) := (← field (Array Name) request "scopes", ← field String request "file")
  let activated : CoreM Environment := do scopes.forM activateScoped; getEnv
  let env ← (runCore session.base activated : IO Environment)
  let cache : KnownInstances := { synthInstance := PersistentHashMap.empty.insert marker none }
  watch.set { help := ← helpOf (some { cache, table := instanceExtension.getState env, isLearning := true }) }
  let state := Command.mkState env
  for text in ← field (Array String) request "examples" do
    let job ← Job.of text cancel
    let (command, _, log) := parseNext job.input state {}
    -- A tactic that fails or is missing teaches less, and that is all.
    unless log.hasErrors do try discard <| job.run (watched command) state false catch _ => pure ()
  if ← cancel.isSet then reject "timeout" "stopped at the time limit"
  watch.set {}
  if let some known ← instancesInUse.swap none then
    discard <| CompactedRegion.save file (.str `Instances file) (ShareCommon.shareCommon' known.cache) #[] none
  return .null

unsafe def loadInstances : Operation := fun _ request _ => do
  let scopes ← field (Array Name) request "scopes"
  let (known, _) ← CompactedRegion.read (α := KnownInstances) (← field String request "file") #[]
  loadedInstances.modify (·.map ((scopes, known) :: ·))
  return .null

unsafe def knownInstances : Plugin where
  operations := [("find_instances", findInstances), ("load_instances", loadInstances)]
  onOpen hasNativeTactics session := do
    unless hasNativeTactics && !session.isolated do return session
    loadedInstances.set (some [])
    let helpFor (progress : Progress) (command : Syntax) : CheckM (Option Help) := do helpOf (← instancesFor progress command)
    return { session with base := withInstanceScopes session.base
                          speedUps := { session.speedUps with keepsHelp := keepsInstances, helpFor } }

end LeanSieve
