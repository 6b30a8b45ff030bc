import LeanSieve.Verdict

/-! Spells out what a declaration means as a graph, which another process can compare with its own.

Layout, names and proofs do not show. The file's own constants are spelled out in place of their
names, so a changed definition changes the graph and a moved one does not. -/

namespace LeanSieve
open Lean Meta

structure Node where
  label : String
  children : Array Nat := #[]
  /-- Only for a constant of the file itself. -/
  name : Option String := none
  deriving ToJson, FromJson, BEq, Hashable, Inhabited

structure Spelling where
  nodes : Array Node := #[]
  numbers : Std.HashMap Node Nat := {}
  seen : Std.HashMap Expr Nat := {}
  constants : NameMap Nat := {}

abbrev SpellM := StateRefT Spelling MetaM

def hole := "sorry"

def intern (label : String) (children : Array Nat := #[]) : SpellM Nat := do
  let node : Node := { label, children }
  if let some number := (← get).numbers[node]? then return number
  modifyGet fun spelling => (spelling.nodes.size, { spelling with
    nodes := spelling.nodes.push node, numbers := spelling.numbers.insert node spelling.nodes.size })

def withoutProofs (expr : Expr) : MetaM Expr :=
  Meta.transform expr (skipConstInApp := true) (pre := fun part => do
    if !part.isFVar && (← isProof part) then return .done (mkConst ``lcProof) else return .continue)

def isHole : Expr → Bool
  | .lam _ _ body _ | .letE _ _ _ body _ | .mdata _ body => isHole body
  | expr => expr.isAppOf ``sorryAx

/-- In order of appearance, since the order in which they are declared means nothing. -/
def universesOf (type : Expr) (declared : List Name := []) : List Name :=
  let used := (collectLevelParams {} type).params.toList
  used ++ declared.filter (!used.contains ·)

mutual

partial def spellPart (universes : List Name) (part : Expr) : SpellM Nat := do
  let numbered := (List.range universes.length).map (Level.param <| Name.num `u ·)
  spell ((← withoutProofs part).instantiateLevelParams universes numbered)

partial def spellOwn (name : Name) : SpellM Nat := do
  if let some number := (← get).constants.find? name then return number
  let (env, info, number) := (← getEnv, ← getConstInfo name, (← get).nodes.size)
  -- Its place comes first, because it may refer to itself.
  modify fun spelling => { spelling with
    nodes := spelling.nodes.push default, constants := spelling.constants.insert name number }
  let (label, related) := match info with
    | .defnInfo _ => ("definition", [])
    | .inductInfo type => ("inductive", type.ctors)
    | .ctorInfo constructor => (s!"constructor {constructor.cidx}", [constructor.induct])
    | .recInfo _ => ("recursor", [])
    -- The body of a `partial` definition is what native evaluation runs.
    | _ => ("opaque", [Compiler.mkUnsafeRecName name].filter env.contains)
  let related := related ++ (Compiler.getImplementedBy? env name).toList
  let parts := info.type :: (info.value? (allowOpaque := true)).toList
  let children := (← parts.mapM (spellPart (universesOf info.type info.levelParams))) ++
    (← related.mapM (spell <| mkConst ·))
  let node := { label, children := children.toArray, name := toString (privateToUserName name) }
  modify fun spelling => { spelling with nodes := spelling.nodes.set! number node }
  return number

partial def spellConstant (name : Name) (levels : List Level) : SpellM Nat := do
  let (env, info) := (← getEnv, ← getConstInfo name)
  if let some index := env.getModuleIdxFor? name then
    return ← intern s!"c {env.header.modules[index.toNat]!.module}:{name} {levels.map (·.normalize)}"
  let ordered := (universesOf info.type info.levelParams).filterMap
    (List.lookup · (info.levelParams.zip levels))
  intern s!"own {ordered.map (·.normalize)}" #[← spellOwn name]

partial def spell (expr : Expr) : SpellM Nat := do
  if let some number := (← get).seen[expr]? then return number
  let number ← if isHole expr then intern hole else match expr with
    | .mdata _ inner => spell inner
    | .const name levels => spellConstant name levels
    | .app function argument => do intern "a" #[← spell function, ← spell argument]
    | .lam _ type body _ => do intern "f" #[← spell type, ← spell body]
    | .forallE _ type body _ => do intern "p" #[← spell type, ← spell body]
    | .letE _ type value body _ => do intern "l" #[← spell type, ← spell value, ← spell body]
    | .proj _ field value => do intern s!"j {field}" #[← spell value]
    | .sort level => intern s!"s {level.normalize}"
    | .bvar index => intern s!"b {index}"
    | .lit (.natVal value) => intern s!"n {value}"
    | .lit (.strVal value) => intern s!"t {value.quote}"
    | .fvar _ | .mvar _ => throwError "the claim is not closed"
  modify fun spelling => { spelling with seen := spelling.seen.insert expr number }
  return number

end

/-- Adds to `spelling`. An example has an environment of its own, and what only that holds is
forgotten again, because the next example may give the same names to other things. -/
def spellType (final env : Environment) (type : Expr) : StateT Spelling IO Nat := fun spelling => do
  let (root, spelling) ← runCore env <| MetaM.run' <| (spellPart (universesOf type) type).run spelling
  return (root, { spelling with seen := {}, constants := spelling.constants.filter fun name _ => final.contains name })

/-- Which nodes of the statement's graph have been matched with which of the attempt's. -/
structure Matching where
  assumed : Std.HashSet (Nat × Nat × Bool) := {}
  /-- Constants that are more than their definition: types, opaque values and answers. -/
  partners : Array (Nat × Nat) := #[]

/-- The nodes that `roots` reach, themselves included. -/
partial def reached (nodes : Array Node) (roots : Array Nat) (found : Std.HashSet Nat := {}) :
    Std.HashSet Nat :=
  roots.foldl (init := found) fun found root =>
    if found.contains root then found else reached nodes nodes[root]!.children (found.insert root)

/-- A `sorry` stands for anything in a definition's value, and in a claim only if that asks for an answer. -/
partial def agrees (wanted given : Array Node) (want give : Nat) (inValue := false) :
    StateT Matching Option Unit := do
  let (first, second) := (wanted[want]!, given[give]!)
  if first.label == hole then return ← guard inValue
  if (← get).assumed.contains (want, give, inValue) then return
  guard (first.label == second.label && first.children.size == second.children.size)
  modify fun matching => { matching with assumed := matching.assumed.insert (want, give, inValue) }
  let isDefinition := first.label == "definition"
  if first.name.isSome && (!isDefinition || (reached wanted #[want]).any (wanted[·]!.label == hole)) then
    -- Two answers may be equal, but two types may not be merged.
    guard <| (← get).partners.all fun (left, right) =>
      if left == want then right == give else right != give || isDefinition
    modify fun matching => { matching with partners := matching.partners.push (want, give) }
  for left in first.children, right in second.children, index in [:first.children.size] do
    agrees wanted given left right (if first.name.isSome then index == 1 else inValue)

end LeanSieve
