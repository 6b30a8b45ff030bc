import Lean

/-! What the worker says about a file that it does not accept. -/

namespace LeanSieve
open Lean

structure Rejection where
  outcome : String
  error : String
  line : Option Nat := none
  column : Option Nat := none
  endLine : Option Nat := none
  parses : Bool := true
  autoBound : Array Name := #[]
  /-- The line on which the failing step begins, and the goals before it. -/
  stepLine : Option Nat := none
  goals : Option (Array String) := none
  deriving ToJson, Inhabited

abbrev CheckM := ExceptT Rejection IO

def reject (outcome error : String) (line : Option Nat := none) : CheckM α :=
  throw { outcome, error, line }

def firstError (log : MessageLog) : Option Message :=
  log.reportedPlusUnreported.toList.find? (·.severity matches .error)

def rejectionOf (message : Message) (outcome := "error") : IO Rejection :=
  return { outcome, error := ← message.data.toString, line := message.pos.line
           column := message.pos.column, endLine := message.endPos.map (·.line) }

def runCore (env : Environment) (action : CoreM α) : IO α :=
  Prod.fst <$> action.toIO { fileName := "audit", fileMap := default, maxHeartbeats := 0 } { env }

end LeanSieve
