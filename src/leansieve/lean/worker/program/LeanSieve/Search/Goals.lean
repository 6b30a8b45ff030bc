import LeanSieve.Elaborate

/-! Describes goals and a file's declarations, for a policy that has no Lean of its own. -/

namespace LeanSieve
open Lean Meta

/-- A type, seen as `∀ binders, result`. -/
structure Shape where
  text : String
  /-- The constant at its head, else its text. -/
  sort : String
  is_prop : Bool
  /-- The sort of each explicit binder; `none` for a premise. -/
  binders : Array (Option String)
  result : String
  /-- The head once definitions are unfolded; `∀` for a function or an implication. -/
  unfolded : String
  constructors : Array Name
  deriving ToJson

structure Named where
  name : String
  type : Shape
  deriving ToJson

structure Subterm where
  text : String
  sort : String
  head : String
  /-- How often it stands in the target. -/
  uses : Nat
  deriving ToJson

structure Goal where
  text : String
  locals : Array Named
  target : Shape
  /-- What an existential target asks for, and of them what it claims. -/
  witnesses : Array Named
  claim : String
  terms : Array Subterm
  deriving ToJson

structure Declared extends Named where
  kind : String
  deriving ToJson

def oneLine (expr : Expr) : MetaM String := return (← ppExpr expr).pretty (width := 100000)

def headOf (expr : Expr) : String := expr.cleanupAnnotations.getAppFn.constName?.elim "" toString

partial def sortOf (type : Expr) : MetaM String := do
  match type.cleanupAnnotations with
  | .forallE name domain body info =>
    withLocalDecl name info domain fun x =>
      return s!"({← sortOf domain}) → {← sortOf (body.instantiate1 x)}"
  | type => if headOf type == "" then oneLine type else return headOf type

def unfolded (type : Expr) : MetaM Expr :=
  tryCatchRuntimeEx (whnf type) fun _ => pure type

def shapeOf (type : Expr) : MetaM Shape := do
  let type ← instantiateMVars type
  let core ← unfolded type
  let (binders, result) ← forallTelescope (if core.isForall then core else type) fun xs body => do
    let explicit ← xs.filterM fun x => return (← x.fvarId!.getBinderInfo).isExplicit
    let sorts ← explicit.mapM fun x => do
      if ← isProof x then return none else return some (← sortOf (← inferType x))
    return (sorts, ← sortOf body)
  let constructors := match core.getAppFn.constName?.bind (← getEnv).find? with
    | some (.inductInfo info) => info.ctors.toArray
    | _ => #[]
  return { text := ← oneLine type, sort := ← sortOf type, is_prop := ← isProp type, binders, result
           unfolded := if core.isForall then "∀" else headOf core, constructors }

partial def witnessesOf (type : Expr) (found : Array Named := #[]) : MetaM (Array Named × String) := do
  let_expr Exists domain body := ← unfolded type | return (found, ← oneLine type)
  let name := (← getLCtx).getUnusedName `witness
  withLocalDeclD name domain fun x => do
    witnessesOf (body.beta #[x]) (found.push { name := toString name, type := ← shapeOf domain })

/-- The values that a claim speaks of, with repeats, outermost first. -/
partial def valuesIn (expr : Expr) (found : Array Expr) : MetaM (Array Expr) := do
  if found.size ≥ 200 then return found
  match expr with
  | .mdata _ inner | .lam _ _ inner _ => valuesIn inner found
  | .forallE _ domain body _ => valuesIn body (← valuesIn domain found)
  | .app .. =>
    let function := expr.getAppFn
    let mut found := found
    unless ← pure expr.hasLooseBVars <||> isType expr <||> isProof expr do found := found.push expr
    if expr.isAppOf ``OfNat.ofNat then return found
    let parameters ← if function.hasLooseBVars then pure #[] else (·.paramInfo) <$> getFunInfo function
    for argument in expr.getAppArgs, index in [:expr.getAppNumArgs] do
      if parameters[index]?.all (·.isExplicit) then found ← valuesIn argument found
    return found
  | _ => return found

def subterms (target : Expr) (facts : Array Expr) : MetaM (Array Subterm) := do
  let own ← valuesIn target #[]
  let all ← facts.foldlM (fun found fact => valuesIn fact found) own
  let small := all.toList.eraseDups.filter (·.approxDepth < 24)
  (small.take 40).toArray.mapM fun term =>
    return { text := ← oneLine term, sort := ← sortOf (← inferType term), head := headOf term
             uses := own.count term }

def visibleLocals : MetaM (Array LocalDecl) :=
  return (← getLCtx).foldl (init := #[]) fun found decl =>
    if decl.isImplementationDetail || decl.isAuxDecl then found else found.push decl

def describe (goal : MVarId) : MetaM Goal := goal.withContext do
  let text := (← ppGoal goal).pretty (width := 100)
  withOptions (pp.funBinderTypes.set · true) do
  let target ← instantiateMVars (← goal.getType)
  let locals ← visibleLocals
  let facts ← locals.filterMapM fun decl => do
    if ← isProp decl.type then some <$> instantiateMVars decl.type else pure none
  let (witnesses, claim) ← witnessesOf target
  let locals ← locals.mapM fun decl =>
    return { name := if decl.userName.hasMacroScopes then "_" else toString decl.userName
             type := ← shapeOf decl.type }
  return { text, locals, target := ← shapeOf target, witnesses, claim, terms := ← subterms target facts }

/-- The `rename_i` that lets later steps mention every local, if one is needed. -/
def naming (goal : MVarId) : MetaM (Option String) := goal.withContext do
  let locals ← visibleLocals
  let mut taken := locals.filter (!·.userName.hasMacroScopes) |>.map (toString ·.userName)
  let mut names := #[]
  for decl in locals, index in [:locals.size] do
    let shadowed := (locals.extract (index + 1)).any (·.userName == decl.userName)
    unless decl.userName.hasMacroScopes || shadowed do continue
    if (← isClass? decl.type).isSome then
      unless names.isEmpty do names := names.push "_"
      continue
    let given := toString decl.userName.eraseMacroScopes
    let base ← if ← isProp decl.type then pure (if given.contains "ih" then "ih" else "h")
      else pure (if given.all Char.isAlpha then given else "x")
    let mut name := base
    for number in [1:taken.size + 2] do
      if taken.contains name then name := s!"{base}{number}"
    taken := taken.push name
    names := names.push name
  return if names.isEmpty then none else some s!"rename_i {" ".intercalate names.toList}"

/-- What the author declared about the `used` constants, without what Lean derives from it. -/
def declarations (used : NameSet) : MetaM (Array Declared) := do
  let env ← getEnv
  let written := (localConstants env).filterMap fun info =>
    (declRangeExt.find? env info.name).map (·.range.pos.line, info)
  let ordered := written.qsort fun a b => a.1 < b.1 || a.1 == b.1 && a.2.name.lt b.2.name
  ordered.filterMapM fun (_, info) => do
    let name := privateToUserName info.name
    if name.isInternalDetail || (← isInstance info.name) then return none
    let own := info.type.getUsedConstants.filter (env.getModuleIdxFor? · |>.isNone)
    let isAbout := own.all used.contains && (!own.isEmpty || info matches .thmInfo _)
    unless used.contains info.name || isAbout do return none
    let kind := match info with
      | .defnInfo _ => "definition" | .thmInfo _ => "theorem" | .ctorInfo _ => "constructor"
      | .inductInfo _ => "inductive" | _ => ""
    if kind == "" then return none
    return some { name := toString name, type := ← shapeOf info.type, kind }

end LeanSieve
