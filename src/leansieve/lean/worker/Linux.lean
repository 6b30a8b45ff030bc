import LeanSieve.Serve

/-! The worker for a linker that has `--wrap`, which sends Lean's own calls of `isDefEq` here. -/

open Lean

-- The two functions below take over all their arguments, as Lean's must.
run_meta do
  let some unifier := IR.findEnvDecl (← getEnv) ``Meta.isExprDefEqAux | throwError "it is not compiled"
  if unifier.params.any (·.borrow) then throwError "it borrows arguments"

set_option compiler.ignoreBorrowAnnotation true in
@[extern "__real_lean_is_expr_def_eq"] opaque leansUnifier : Expr → Expr → MetaM Bool

set_option compiler.ignoreBorrowAnnotation true in
@[export leansieve_unify]
def ourUnifier (left right : Expr) : MetaM Bool := LeanSieve.withKnownEquations (leansUnifier left right)

unsafe def main (arguments : List String) : IO Unit := LeanSieve.serve arguments.head!
