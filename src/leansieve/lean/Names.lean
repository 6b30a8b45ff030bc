/-! Lists every imported name, each with its successor if it is deprecated, and apart from those
the words that begin a tactic or a term, and the names that `export` adds. `names.py` puts the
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
  let words ← IO.FS.Handle.mk "words.txt" .write
  for (exported, _) in (getAliasState env).toList do words.putStrLn (exported.toString false)
  for (_, category) in (Parser.parserExtension.getState env).categories.toList do
    for (word, _) in category.tables.leadingTable do words.putStrLn (word.toString false)
  words.flush
