import LeanSieve.Serve

/-! The worker without speed-ups and tactic states. It gives the same verdicts. -/

unsafe def main (arguments : List String) : IO Unit := LeanSieve.serve [] arguments.head!
