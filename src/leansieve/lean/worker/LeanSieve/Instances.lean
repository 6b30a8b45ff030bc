import Lean

/-! Instances that every proof would search for again, such as `AddLeftMono ℝ`.

Lean forgets them after each theorem. We find them once, by running fixed examples, and put them
into each proof's cache. What other attempts found is never added, so their order cannot matter. -/

namespace LeanSieve
open Lean Meta

abbrev KnownInstances := SynthInstanceCache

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

/-- Called before each step, because Lean empties its caches whenever the environment changes. -/
def recall (known : KnownInstances) : MetaM Unit := do
  let cache := (← get).cache.synthInstance
  unless cache.contains marker do
    modify fun state => { state with cache.synthInstance := cache.foldl (·.insert · ·) known }

/-- Adds what the cache holds about the library alone. -/
def learn (known : KnownInstances) : MetaM KnownInstances := do
  let env ← getEnv
  let isAboutLibrary (expr : Expr) := !expr.hasMVar && Option.isNone (expr.find? fun
    | .fvar id => id.name != `__wild__
    | .const name _ => (env.getModuleIdxFor? name).isNone
    | _ => false)
  return (← get).cache.synthInstance.foldl (init := known) fun known key result =>
    if !known.contains key && key.localInsts.isEmpty && isAboutLibrary key.type &&
      result.all (fun found => found.mvars.isEmpty && isAboutLibrary found.expr) then known.insert key result
    else known

unsafe def saveInstances (file : System.FilePath) (known : KnownInstances) : IO Unit := do
  let draft := file.addExtension s!"{← IO.Process.getPID}"
  discard <| CompactedRegion.save draft (.str `Instances file.toString) (ShareCommon.shareCommon' known) #[] none
  IO.FS.rename draft file

unsafe def readInstances (file : System.FilePath) : IO KnownInstances :=
  Prod.fst <$> CompactedRegion.read file #[]

end LeanSieve
