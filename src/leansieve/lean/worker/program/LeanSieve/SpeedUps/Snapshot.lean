import LeanSieve.Serve

/-! Saves the environment after `import Mathlib`, and maps it into later workers, as Lean's own
`--incr-load` does. That takes a quarter of the time of importing, and the workers share its memory. -/

namespace LeanSieve
open Lean Elab

/-- A file that the snapshot points into, which must not have changed since. -/
structure Stamp where
  path : System.FilePath
  size : UInt64
  modified : IO.FS.SystemTime
  deriving BEq

def Stamp.of (path : System.FilePath) : IO Stamp := do
  let found ← path.metadata
  return { path, size := found.byteSize, modified := found.modified }

unsafe def saveSnapshot (env : Environment) (folder : System.FilePath) : IO Unit := do
  IO.FS.createDirAll folder
  IO.FS.writeFile (folder / "modules") (" ".intercalate (env.header.moduleNames.toList.map toString))
  discard <| CompactedRegion.save (folder / "stamps") `Stamps (← env.header.regions.mapM (Stamp.of ·.filePath)) #[] none
  Runtime.forget (← CompactedRegion.save (folder / "imports") `Imports env env.header.regions none (allowClosures := true))

unsafe def loadSnapshot (folder : System.FilePath) : IO Environment := do
  let (stamps, _) ← CompactedRegion.read (α := Array Stamp) (folder / "stamps") #[]
  let regions ← stamps.foldlM (init := #[]) fun regions stamp => do
    unless (← Stamp.of stamp.path) == stamp do throw (.userError s!"{stamp.path} has changed")
    -- Each of a module's three parts points into those before it.
    return regions.push (← CompactedRegion.read (α := ModuleData) stamp.path (regions.extract (regions.size - 2))).2
  let (env, _) ← CompactedRegion.read (α := Environment) (folder / "imports") regions
  withImporting <| runInitAttrsForModules env (Array.range env.header.modules.size) {}
  return env

unsafe def snapshots : Plugin where
  importing request imported := do
    if let some folder ← field (Option String) request "snapshot" then return ← loadSnapshot folder
    let env ← imported
    if let some folder ← field (Option String) request "saveAs" then saveSnapshot env folder
    return env

end LeanSieve
