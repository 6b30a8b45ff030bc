import Lean

/-! Lean empties its cache of definitional equalities before every `isDefEq`, because a local
variable's type may have changed. So it unfolds both ways from `ℝ` to `LE ℝ` again and again in
one proof. Equations between the library's own terms cannot change, and we put them back. -/

namespace LeanSieve
open Lean Meta

structure Equations where
  known : DefEqCache := {}
  /-- Whether to add to them, and not use them. -/
  learns : Bool := false
  deriving Inhabited

initialize equations : IO.Ref Equations ← IO.mkRef {}

def isAboutLibrary (env : Environment) (expr : Expr) : Bool :=
  !expr.hasMVar && Option.isNone (expr.find? fun
    | .fvar id => id.name != `__wild__
    | .const name _ => (env.getModuleIdxFor? name).isNone
    | _ => false)

def changesUnification : Name → Bool
  | .str (.str .anonymous "backward") "privateInPublic" => false
  | name => [`backward, `smartUnfolding, `diagnostics, `trace].contains name.getRoot

/-- Whether a cache key says all that an equation's answer depends on. -/
def isUsualUnification : MetaM Bool := do
  for (name, _) in ← getOptions do
    if changesUnification name then return false
  return (← read).inTypeClassResolution == (← getConfig).isDefEqStuckEx

@[inline] def withKnownEquations (unify : MetaM Bool) : MetaM Bool := do
  unless (← get).cache.defEqPerm.isEmpty && (← isUsualUnification) do return ← unify
  let { known, learns } ← equations.get
  unless learns do
    modifyDefEqPermCache fun _ => known
    return ← unify
  let result ← unify
  let env ← getEnv
  let known := (← get).cache.defEqPerm.foldl (init := (← equations.swap {}).known) fun known key holds =>
    let isNew := !key.lhs.hasFVar && !key.rhs.hasFVar && !known.contains key
    if isNew && isAboutLibrary env key.lhs && isAboutLibrary env key.rhs then known.insert key holds else known
  equations.set { known, learns }
  return result

end LeanSieve
