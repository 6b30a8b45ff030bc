import LeanSieve.Equations

/-! What every proof would work out again about the library: instances such as `AddLeftMono ℝ`,
equations between them, and the types of the library's terms.

Lean forgets all that after each theorem. We find it once, by running fixed examples, and put it
into each proof's caches. What other attempts found is never added, so their order cannot matter. -/

namespace LeanSieve
open Lean Meta

abbrev KnownInstances := Meta.Cache

/-- Lean notes the first use of each module's notations and tactics, for a tool that prunes imports.
That empties its caches, a dozen times in a short proof. Once all are noted, it never does. -/
def withAllModulesUsed : CoreM Environment := do
  for module in (← getEnv).header.moduleNames do
    for isMeta in [false, true] do recordExtraModUse module isMeta
  getEnv

/-- The open namespaces that add instances. Each such set has known instances of its own. -/
def instanceScopes (env : Environment) : Array Name :=
  let state := instanceExtension.ext.getState env (asyncMode := .local)
  let active := (state.stateStack.head?.map (·.activeScopes.toArray)).getD #[]
  (active.filter state.scopedEntries.map.contains).qsort Name.lt

/-- Whether the command leaves instance search among the library's constants as it was. -/
def keepsInstances (command : Syntax) : Bool :=
  let harmlessOptions := [`maxHeartbeats, `maxRecDepth, `linter, `pp, `autoImplicit]
  let declarations := [``Parser.Command.theorem, ``Parser.Command.example, ``Parser.Command.definition,
    ``Parser.Command.abbrev]
  if command.isOfKind ``Parser.Command.set_option then harmlessOptions.contains command[1].getId.getRoot
  else if command.isOfKind `lemma || declarations.contains command[1].getKind then
    (command.find? fun part => part.isOfKind ``Parser.Term.attributes || part.isToken "deriving").isNone
  else [``Parser.Command.open, ``Parser.Command.namespace, ``Parser.Command.section, ``Parser.Command.end,
    ``Parser.Command.variable, ``Parser.Command.moduleDoc].contains command.getKind

/-- Shows that a cache already holds the known instances. -/
def marker : SynthInstanceCacheKey := { localInsts := #[], type := mkConst `known, synthPendingDepth := 0 }

def withEntries [BEq α] [Hashable α] (known own : PersistentHashMap α β) (fits : α → β → Bool := fun _ _ => true) :=
  own.foldl (init := known) fun known key value => if fits key value then known.insert key value else known

/-- Called before each step, because Lean empties its caches whenever the environment changes. -/
def recall (known : KnownInstances) : MetaM Unit := modifyCache fun cache =>
  if cache.synthInstance.contains marker then cache else { cache with
    synthInstance := withEntries known.synthInstance cache.synthInstance
    inferType := withEntries known.inferType cache.inferType
    funInfo := withEntries known.funInfo cache.funInfo }

/-- Adds what the caches hold about the library alone. -/
def learn (known : KnownInstances) : MetaM KnownInstances := do
  let (isFixed, cache) := (isAboutLibrary (← getEnv), (← get).cache)
  return {
    synthInstance := withEntries known.synthInstance cache.synthInstance fun key result =>
      !known.synthInstance.contains key && key.localInsts.isEmpty && isFixed key.type &&
        result.all fun found => found.mvars.isEmpty && isFixed found.expr
    inferType := withEntries known.inferType cache.inferType fun key type =>
      !key.expr.hasFVar && !known.inferType.contains key && isFixed key.expr && isFixed type
    funInfo := withEntries known.funInfo cache.funInfo fun key _ => !known.funInfo.contains key && isFixed key.expr }

unsafe def saveInstances (file : System.FilePath) (known : KnownInstances) : IO Unit := do
  let draft := file.addExtension s!"{← IO.Process.getPID}"
  discard <| CompactedRegion.save draft (.str `Instances file.toString) (ShareCommon.shareCommon' known) #[] none
  IO.FS.rename draft file

unsafe def readInstances (file : System.FilePath) : IO KnownInstances :=
  Prod.fst <$> CompactedRegion.read file #[]

end LeanSieve
