import LeanSieve.Elaborate

/-! Reports the answer that an attempt chose, and whether it only repeats the question.

That is a guess from the shape of the terms. It never changes a verdict. -/

namespace LeanSieve
open Lean Meta

structure Answer where
  name : String
  value : String
  restates : Bool
  deriving ToJson

/-- With all variables alike, so that terms under different binders can be compared. -/
def skeleton (expr : Expr) : Expr :=
  expr.consumeMData.replace fun part => if part.isBVar || part.isFVar then some (mkConst `x) else none

/-- The constant's value, and those of the file's own definitions under it. -/
partial def valuesUnder (env : Environment) (name : Name) (found : NameMap Expr := {}) : NameMap Expr :=
  match (env.find? name).filter (· matches .defnInfo _) |>.bind (·.value?) with
  | none => found
  | some value =>
    if found.contains name || (env.getModuleIdxFor? name).isSome then found
    else value.foldConsts (found.insert name value) (valuesUnder env · ·)

/-- What a claim compares its answer with: `f x` in `f x = answer`, `s` in `IsLeast s answer`. -/
partial def questionsIn (answer : Name) (claim : Expr) : MetaM (Array Expr) := do
  let mentions (part : Expr) := (part.find? (·.isConstOf answer)).isSome
  forallTelescope claim fun binders body => do
    let mut found := #[]
    for binder in binders do
      -- A hypothesis such as `∀ n, P n ↔ …` defines the question's terms.
      let type ← inferType binder
      let defining := type.getForallBody
      if mentions type then found := found ++ (← questionsIn answer type)
      else if (defining.isEq || defining.isAppOfArity ``Iff 2) && defining.appFn!.appArg!.getAppFn.isFVar then
        found := found.push defining.appArg!
    if body.isAppOf answer then return found
    if body.isLambda then return found ++ (← lambdaTelescope body fun _ => questionsIn answer)
    for argument in body.getAppArgs, info in (← getFunInfo body.getAppFn).paramInfo do
      if mentions argument then found := found ++ (← questionsIn answer argument)
      else if info.isExplicit then found := found.push argument
    return found

def choosers := [``Classical.choose, ``Classical.epsilon, ``Classical.choice, ``Exists.choose]

def describeAnswer (env : Environment) (claims : Array Claim) (title : String) (name : Name) : IO Answer :=
  runCore env <| MetaM.run' do
    let values := (valuesUnder env name).values.map skeleton
    let types := claims.map (·.type)
    let asked ← (types.filter (·.getUsedConstants.contains name)).flatMapM (questionsIn name)
    let questions := asked.flatMap (fun question => #[question, bodyOf question]) |>.filter isCompound |>.map skeleton
    let restates := values.any fun value =>
      (value.find? fun part => questions.contains part || choosers.any part.isConstOf).isSome
    let value := (← getConstInfo name).value! (allowOpaque := true)
    return { name := title, value := (← ppExpr value).pretty, restates }
where
  /-- The condition of `{x | …}`. -/
  bodyOf (question : Expr) : Expr :=
    if question.isApp && question.appArg!.isLambda then question.appArg!.bindingBody! else question
  isCompound (question : Expr) : Bool :=
    let question := question.consumeMData
    (question.isApp || question.isBinding) && question.int?.isNone && !question.isAppOf ``OfScientific.ofScientific

end LeanSieve
