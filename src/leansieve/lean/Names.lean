/-! Lists every imported name, each with its successor if it is deprecated. `names.py` puts the
imports in front. Plain `lean` runs this, so it keeps to what Lean 4.9 has too. -/

open Lean in
#eval show CoreM Unit from do
  let env ← getEnv
  let out ← IO.FS.Handle.mk "names.tsv" .write
  for index in [0:env.header.moduleData.size] do
    for name in env.header.moduleData[index]!.constNames do
      unless name.isInternal do out.putStrLn (name.toString false)
    for (old, _) in Linter.deprecatedAttr.ext.getModuleEntries env index do
      if let some new := Linter.getDeprecatedNewName env old then
        out.putStrLn s!"{old.toString false}\t{new.toString false}"
  out.flush
