import Lean
import Lean.Replay

/-! Has the kernel check a file's constants again, on top of its bare imports.

Each line of input names an `.olean` or a pickle of the REPL. This must compile with every Lean since
4.8, so it names no type of hash map, and nothing that the REPL's own pickles do not need. -/

open Lean

unsafe def contentsOf (path : String) : IO (Array Import × List ConstantInfo) := do
  let (data, _) ← readModuleData path
  if path.endsWith ".olean" then return (data.imports, data.constants.toList)
  let (imports, constants, _) : Array Import × PHashMap Name ConstantInfo × Unit := unsafeCast data
  return (imports, constants.toList.map (·.2))

unsafe def main : IO Unit := do
  let (stdin, stdout) := (← IO.getStdin, ← IO.getStdout)
  let mut imported : Option Environment := none
  repeat
    let .ok (.str path) := Json.parse (← stdin.getLine) | break
    let (imports, constants) ← contentsOf path
    let base ← imported.elim (importModules imports {} 0) pure
    imported := some base
    let reply ← try
        let _ ← base.replay (constants.foldl (fun all info => all.insert info.name info) {})
        pure (toJson constants.length)
      catch failure => pure (Json.str (toString failure))
    stdout.putStrLn s!"replayed {reply.compress}"
    stdout.flush
