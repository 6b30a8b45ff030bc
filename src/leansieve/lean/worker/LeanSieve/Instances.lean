import LeanSieve.Limits

/-! What every proof would work out again about the library: instances such as `AddLeftMono ℝ`,
and the types of the library's terms.

Lean forgets all that after each theorem. We find it once, by running fixed examples, and put it
into each proof's caches. What other attempts found is never added, so their order cannot matter. -/

namespace LeanSieve
open Lean Meta

abbrev KnownInstances := Meta.Cache

/-- Known instances, and the table of instances under which they hold. -/
structure InstancesInUse where
  cache : KnownInstances
  table : Instances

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

/-- Called before each step, because Lean empties its caches whenever the environment changes. -/
def recall (known : InstancesInUse) : MetaM Unit := do
  if (← get).cache.synthInstance.contains marker then return
  -- Tactics such as `classical` add instances for a while.
  unless unsafe ptrEq (instanceExtension.getState (← getEnv)) known.table do return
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

unsafe def saveInstances (file : System.FilePath) (key : Name) (known : KnownInstances) : IO Unit :=
  discard <| CompactedRegion.save file key (ShareCommon.shareCommon' known) #[] none

unsafe def readInstances (file : System.FilePath) : IO KnownInstances :=
  Prod.fst <$> CompactedRegion.read file #[]

end LeanSieve
