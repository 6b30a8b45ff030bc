import LeanSieve.Search.Tactics
import LeanSieve.SpeedUps.Products
import LeanSieve.SpeedUps.Siblings
import LeanSieve.SpeedUps.Snapshot

open LeanSieve in
unsafe def main (arguments : List String) : IO Unit :=
  serve [snapshots, knownInstances, siblings, tacticStates] arguments.head!
