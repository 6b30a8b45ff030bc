import LeanSieve.Serve

unsafe def main (arguments : List String) : IO Unit := LeanSieve.serve arguments.head!
