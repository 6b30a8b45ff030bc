import Lean

/-! Tells when Lean's limits on heartbeats and recursion might have ended a command differently here.

Our speed-ups charge only about the heartbeats that they save, they save recursion depth, and `lean`
spends both on other things than we do. So a result stands only if it kept well clear of the limits. -/

namespace LeanSieve
open Lean

/-- Plain Lean is taken to need up to this percentage of our heartbeats, and `spareHeartbeats` more.
A bare run differs from it only in having compiled tactics. docs/measurements.md has what was seen. -/
def plainPercent (isBare : Bool) := if isBare then 125 else 200

/-- For what a new process works out once, such as the index of `exact?`. -/
def spareHeartbeats := 20000 * 1000

/-- The depth that a step gives up while a speed-up helps it, as known instances skip searches. -/
def spareDepth := 64

/-- Every `set_option` in the syntax, be it a command, a tactic or a term, with its value. -/
def optionsSetIn (stx : Syntax) : Array (Name × Syntax) := Id.run do
  let mut found := #[]
  for part in stx.topDown do
    if part[0].isToken "set_option" then found := found.push (part[1].getId.eraseMacroScopes, part[3])
  return found

/-- The lowest limit in force in any part of the command, in allocations. -/
partial def heartbeatLimit (command : Syntax) (outer : Nat) : Option Nat :=
  let limitsIn (stx : Syntax) := (optionsSetIn stx).toList.filterMap fun (name, value) =>
    if name == `maxHeartbeats then value.isNatLit?.map (· * 1000) else none
  if command.isOfKind ``Parser.Command.in && command[0].isOfKind ``Parser.Command.set_option then
    heartbeatLimit command[2] ((limitsIn command[0]).headD outer)
  else ((outer :: limitsIn command).filter (· != 0)).min?

def isClearOf (limit used : Nat) (isBare : Bool) : Bool := used * plainPercent isBare / 100 + spareHeartbeats ≤ limit

/-- Also if a tactic has wrapped the error in one of its own, as `simp` does. -/
def isAboutLimit (error : MessageData) : Bool :=
  error.hasTag fun tag => [`runtime.maxRecDepth, `runtime.maxHeartbeats].any (·.isSuffixOf tag)

end LeanSieve
