import LeanSieve.Search.Tactics
import LeanSieve.SpeedUps.Products
import LeanSieve.SpeedUps.Siblings

open LeanSieve in
unsafe def main (arguments : List String) : IO Unit :=
  serve [knownInstances, siblings, tacticStates] arguments.head!
