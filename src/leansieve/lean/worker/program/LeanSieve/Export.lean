import Lean

/-! Constants as JSON, for a process that must not trust the one that wrote them.

Lean's own format for modules is an image of memory, which a hostile writer could fill with any
pointers. Here the reader builds every term itself. -/

namespace LeanSieve.Export
open Lean

deriving instance ToJson, FromJson for BinderInfo, Literal

/-- A name's printed form does not always read back. -/
def nameParts : Name → Array Json
  | .anonymous => #[]
  | .str parent part => (nameParts parent).push part
  | .num parent part => (nameParts parent).push part

scoped instance (priority := high) : ToJson Name := ⟨(.arr <| nameParts ·)⟩

scoped instance (priority := high) : FromJson Name where
  fromJson? json := do
    (← json.getArr?).foldlM (init := .anonymous) fun name part =>
      name.str <$> part.getStr? <|> name.num <$> part.getNat?

partial def levelJson : Level → Json
  | .succ level => .arr #["succ", levelJson level]
  | .max left right => .arr #["max", levelJson left, levelJson right]
  | .imax left right => .arr #["imax", levelJson left, levelJson right]
  | .param name => .arr #["param", toJson name]
  | .zero => .arr #["zero"]
  | .mvar _ => .null

partial def levelOf : Json → Except String Level
  | .arr #[.str "succ", level] => .succ <$> levelOf level
  | .arr #[.str "max", left, right] => .max <$> levelOf left <*> levelOf right
  | .arr #[.str "imax", left, right] => .imax <$> levelOf left <*> levelOf right
  | .arr #[.str "param", name] => .param <$> fromJson? name
  | .arr #[.str "zero"] => pure .zero
  | _ => throw "not a level"

scoped instance : ToJson Level := ⟨levelJson⟩
scoped instance : FromJson Level := ⟨levelOf⟩

/-- Lists each distinct part once, after its own parts, and returns its place. -/
partial def listParts (expr : Expr) : StateM (Array Json × Std.HashMap Expr Nat) Nat := do
  if let some place := (← get).2[expr]? then return place
  let part (inner : Expr) := toJson <$> listParts inner
  let fields : Array Json ← match expr with
    | .mdata _ inner => return ← listParts inner
    | .app function argument => pure #[← part function, ← part argument]
    | .bvar index => pure #["bvar", toJson index]
    | .sort level => pure #["sort", toJson level]
    | .lit value => pure #["lit", toJson value]
    | .const name levels => pure #["const", toJson name, toJson levels]
    | .proj name field value => pure #["proj", toJson name, toJson field, ← part value]
    | .lam name type body info => pure #["fun", toJson name, ← part type, ← part body, toJson info]
    | .forallE name type body info => pure #["all", toJson name, ← part type, ← part body, toJson info]
    | .letE name type value body isHave => pure #["let", toJson name, ← part type, ← part value, ← part body, toJson isHave]
    | .fvar _ | .mvar _ => pure #[]
  modifyGet fun (parts, places) => (parts.size, parts.push (.arr fields), places.insert expr parts.size)

def partOf (earlier : Array Expr) (json : Json) : Except String Expr := do
  let part (place : Json) : Except String Expr := do earlier[← place.getNat?]?.getDM (throw "no such part")
  match ← json.getArr? with
  | #[.str "bvar", index] =>
    -- Lean aborts on an index that does not fit a term's cached data.
    if (← index.getNat?) < 2 ^ 16 then .bvar <$> index.getNat? else throw "a variable is too deep"
  | #[.str "sort", level] => .sort <$> fromJson? level
  | #[.str "lit", value] => .lit <$> fromJson? value
  | #[function, argument] => .app <$> part function <*> part argument
  | #[.str "const", name, levels] => .const <$> fromJson? name <*> fromJson? levels
  | #[.str "proj", name, field, value] => .proj <$> fromJson? name <*> fromJson? field <*> part value
  | #[.str "fun", name, type, body, info] => .lam <$> fromJson? name <*> part type <*> part body <*> fromJson? info
  | #[.str "all", name, type, body, info] => .forallE <$> fromJson? name <*> part type <*> part body <*> fromJson? info
  | #[.str "let", name, type, value, body, isHave] =>
    .letE <$> fromJson? name <*> part type <*> part value <*> part body <*> fromJson? isHave
  | _ => throw "not a closed term"

scoped instance : ToJson Expr := ⟨fun expr => .arr ((listParts expr).run (#[], {})).2.1⟩

scoped instance : FromJson Expr where
  fromJson? json := do
    let parts ← (← json.getArr?).foldlM (init := #[]) fun earlier part => earlier.push <$> partOf earlier part
    parts.back?.getDM (throw "an empty term")

scoped instance : ToJson UInt32 := ⟨(toJson ·.toNat)⟩
scoped instance : FromJson UInt32 := ⟨(UInt32.ofNat <$> ·.getNat?)⟩

deriving instance ToJson, FromJson for ReducibilityHints, DefinitionSafety, QuotKind, RecursorRule,
  ConstantVal, AxiomVal, DefinitionVal, TheoremVal, OpaqueVal, QuotVal, InductiveVal, ConstructorVal,
  RecursorVal, ConstantInfo

/-- All that the audit needs of an elaborated file. -/
structure Evidence where
  constants : Array ConstantInfo
  /-- Each example's name and constants, which Lean discards after it. -/
  examples : Array (Name × Array ConstantInfo)
  theorems : Array Name
  definitions : Array Name
  deriving ToJson, FromJson

end LeanSieve.Export
