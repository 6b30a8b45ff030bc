/-! Of the names in `wanted.txt`, lists those of theorems, each with its signature.
As with `Names.lean`, the imports are put in front. -/

open Lean in
#eval show MetaM Unit from do
  let out ← IO.FS.Handle.mk "signatures.txt" .write
  for line in ← IO.FS.lines "wanted.txt" do
    let env ← getEnv
    let name := (line.splitOn ".").foldl Name.mkStr .anonymous
    let some info := (name :: getAliases env name false).findSome? env.find? | continue
    if ← Meta.isProp info.type then
      let signature := (← PrettyPrinter.ppSignature info.name).fmt.pretty 100000
      out.putStrLn (line ++ "\t" ++ signature.replace "\n" " ")
  out.flush
