import LeanSieve.SpeedUps.Instances

/-! `nlinarith` applies the same few lemmas to every pair of its facts, and `mkAppM` finds their
implicit arguments afresh each time. Here they are found once, for facts about variables, and the
real sides are put in. That gives the same term. `app_builder.c` sends the calls here. -/

namespace LeanSieve
open Lean Meta

/-- A comparison of numbers, split into its relation and its two sides. -/
def comparison? (type : Expr) : Option (Expr × Expr × Array Expr) := do
  guard (type.isAppOfArity ``LE.le 4 || type.isAppOfArity ``LT.lt 4 || type.isAppOfArity ``Eq 3)
  let relation := type.appFn!.appFn!
  let numbers := relation.getArg! 0
  guard (numbers.isConst && !relation.hasFVar && !type.hasMVar)
  return (relation, numbers, #[type.appFn!.appArg!, type.appArg!])

/-- A lemma may ask for a zero, so numerals stay as they are. -/
def isNumeral (side : Expr) : Bool := side.isAppOfArity ``OfNat.ofNat 3 && !side.hasFVar

/-- The lemma's application to any facts of `shape`, a chain of `∀`, or `shape` if there is none. -/
def template (lemma : Name) (shape : Expr) (places : Array Nat) : MetaM Expr := do
  -- Lean's own cache is emptied, saved and restored at just the right times. `id` with no
  -- universe is no term, so this is no key of Lean's.
  let key ← mkExprConfigCacheKey (mkApp2 (mkConst ``id) (mkConst lemma) shape)
  if let some known := (← get).cache.inferType.find? key then return known
  let found ← forallTelescope shape fun locals _ => do
    try return (← mkAppM lemma (places.map (locals[·]!))).abstract locals
    catch _ => return shape
  modifyInferTypeCache (·.insert key found)
  return found

/-- About what `mkAppM` spends on each fact. -/
def applicationHeartbeats := 2000

def fromTemplate (lemma : Name) (facts : Array Expr) : OptionT MetaM Expr := do
  let settings ← watch.get
  let some known ← instancesInUse.get | failure
  guard (settings.help.isSome && settings.isInStep && (← getLocalInstances).isEmpty)
  -- Lean may have emptied its caches since the step began.
  unless known.isLearning do recall known
  let mut (binders, values, places) : Array Expr × Array Expr × Array Nat := (#[], #[], #[])
  for fact in facts do
    let fact ← instantiateMVars fact
    guard !fact.hasMVar
    let (relation, numbers, sides) ← OptionT.mk <| comparison? <$> (instantiateMVars (← inferType fact))
    let mut type := relation
    let mut left := sides.countP (!isNumeral ·)
    for side in sides do
      if isNumeral side then type := type.app side
      else
        guard (!side.isMData && (← inferType side) == numbers)
        left := left - 1
        (type, binders, values) := (type.app (.bvar left), binders.push numbers, values.push side)
    (places, binders, values) := (places.push values.size, binders.push type, values.push fact)
  let shape := binders.foldr (Expr.forallE `x · · .default) (mkConst ``True)
  let found ← template lemma shape places
  guard !found.isForall
  IO.addHeartbeats (applicationHeartbeats * facts.size)
  return found.instantiateRev values

/-- Which of its arguments `mkAppM`'s compiled callers keep, and do not hand over. -/
elab "borrowed%" : term => do
  let some compiled := IR.findEnvDecl (← getEnv) ``mkAppM | throwError "mkAppM is not compiled"
  return toExpr (compiled.params.map (·.borrow))

def borrowed : Array Bool := borrowed%

set_option compiler.ignoreBorrowAnnotation true in
@[export leansieve_quick_boxed_app_m]
def quickAppM (lemma : Name) (facts : Array Expr) : MetaM Expr := do
  (← (fromTemplate lemma facts).run).getDM (mkAppM lemma facts)

set_option compiler.ignoreBorrowAnnotation true in
@[export leansieve_quick_app_m]
unsafe def borrowingAppM (lemma : Name) (facts : Array Expr) : MetaM Expr := fun context state core coreState => do
  -- An exported function releases all its arguments.
  let keep {α : Type} (place : Nat) (argument : α) : BaseIO Unit :=
    if borrowed[place]! then Runtime.forget argument else pure ()
  keep 0 lemma; keep 1 facts; keep 2 context; keep 3 state; keep 4 core; keep 5 coreState
  quickAppM lemma facts context state core coreState

end LeanSieve
