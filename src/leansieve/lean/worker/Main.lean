import LeanSieve.Serve

unsafe def main (arguments : List String) : IO Unit := do
  Lean.initSearchPath arguments.head!
  LeanSieve.serve
