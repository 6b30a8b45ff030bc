import LeanSieve.Claims
import LeanSieve.Verdict

/-! Notices that a file runs code of its own, at the moment when Lean would evaluate it.

However a file gets Lean to evaluate something, Lean first compiles it and then interprets the
result. We replace each compiled body by one that ends the process with a status of its own. So
the file's code never runs here, and no `try` can hide that it was about to. -/

namespace LeanSieve
open Lean IR

/-- `launcher.py` knows this number. -/
def trapStatus := 86

/-- Set during a command whose code may run: the constants that such code must not rest on. -/
initialize distrusted : IO.Ref (Option NameSet) ← IO.mkRef none

def withTrust (others : Option NameSet) (action : CheckM α) : CheckM α := do
  distrusted.set others
  try action finally distrusted.set none

def trapped (env : Environment) : Decl → Decl
  | .fdecl name parameters type _ info =>
    let status : VarId := ⟨1⟩
    let wanted := ((findEnvDecl env ``IO.Process.forceExit).map (·.params)).getD #[]
    let exit := .fap ``IO.Process.forceExit <| wanted.map fun own => if own.ty == .uint8 then .var status else .erased
    .fdecl name parameters type (.vdecl status .uint8 (.lit (.num trapStatus)) <| .vdecl status .tobject exit .unreachable) info
  | external => external

/-- Whether the constant is mere data of the library's types, as the settings of `aesop` are.
Syntax does not count, because Lean might go on to run it. -/
def isData (env : Environment) (name : Name) : Bool :=
  let isInert (used : Name) := [``OfNat.ofNat, ``instOfNatNat].contains used ||
    (env.getModuleIdxFor? used).isSome && !(``Syntax).isPrefixOf used &&
      (env.find? used).any fun info => (info matches .ctorInfo _ | .inductInfo _) || info.type.isConstOf ``Nat
  ((env.find? name).bind (·.value?)).any fun value =>
    value.getUsedConstants.all isInert && (value.find? (·.isLambda)).isNone

def mayRun (names : Array Name) : CoreM Bool := do
  -- A default tactic was admitted with its command.
  if names.all isDefaultTactic || names.all (isData (← getEnv)) then return true
  let some others ← distrusted.get | return false
  let used := restsOn (← getEnv) (!· matches .thmInfo _) (mkAppN (mkConst ``True) (names.map mkConst))
  return !used.any others.contains

/-- From now on, this process traps all code that it compiles, unless `distrusted` is set. -/
def setTrap : IO Unit := compileDeclsRef.modify fun compile names options => do
  let count := (getDecls (← getEnv)).length
  try compile names options
  finally
    unless ← mayRun names do
      -- Not `modifyEnv`, which would empty caches that plain Lean keeps.
      modify fun state => { state with env := declMapExt.toEnvExtension.modifyState state.env fun extension =>
        let (compiled, byName) := extension.state
        let added := (compiled.take (compiled.length - count)).map (trapped state.env)
        { extension with state := (added ++ compiled.drop added.length, added.foldl (fun all own => all.insert own.name own) byName) } }

end LeanSieve
