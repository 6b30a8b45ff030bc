import LeanSieve.Verdict

/-! Spells out what a theorem claims, so that two processes can compare claims as strings.

Layout, bound names and proofs inside the claim do not show. The file's own definitions are
spelled out in place of their names, so a changed definition changes the string. -/

namespace LeanSieve
open Lean Meta

structure Spelling where
  lines : Array String := #[]
  numbers : Std.HashMap String Nat := {}
  seen : Std.HashMap Expr Nat := {}
  named : NameSet := {}

abbrev SpellM := StateRefT Spelling MetaM

def intern (line : String) : SpellM Nat := do
  if let some number := (← get).numbers[line]? then return number
  modifyGet fun spelling => (spelling.lines.size, { spelling with
    lines := spelling.lines.push line, numbers := spelling.numbers.insert line spelling.lines.size })

def withoutProofs (expr : Expr) : MetaM Expr :=
  Meta.transform expr (skipConstInApp := true) (pre := fun part => do
    if !part.isFVar && (← isProof part) then return .done (mkConst ``lcProof) else return .continue)

mutual

partial def spellPart (info : ConstantInfo) (part : Expr) : SpellM Nat := do
  let numbered := (List.range info.levelParams.length).map (Level.param <| Name.num `u ·)
  spell ((← withoutProofs part).instantiateLevelParams info.levelParams numbered)

partial def spellConstant (name : Name) : SpellM String := do
  let env ← getEnv
  if let some index := env.getModuleIdxFor? name then
    return s!"{env.header.modules[index.toNat]!.module}:{name}"
  let info ← getConstInfo name
  if let .defnInfo definition := info then
    if definition.safety == .safe then
      return s!"def {← spellPart info info.type} {← spellPart info definition.value}"
  unless (← get).named.contains name do
    modify fun spelling => { spelling with named := spelling.named.insert name }
    let constructors := if let .inductInfo type := info then type.ctors else []
    discard <| intern s!"{name} : {← spellPart info info.type} {← constructors.mapM spellConstant}"
  return s!"own {name}"

partial def spell (expr : Expr) : SpellM Nat := do
  if let some number := (← get).seen[expr]? then return number
  let number ← match expr with
    | .mdata _ inner => spell inner
    | .const name levels => do intern s!"c {← spellConstant name} {levels.map (·.normalize)}"
    | .app function argument => do intern s!"a {← spell function} {← spell argument}"
    | .lam _ type body _ => do intern s!"f {← spell type} {← spell body}"
    | .forallE _ type body _ => do intern s!"p {← spell type} {← spell body}"
    | .letE _ type value body _ => do intern s!"l {← spell type} {← spell value} {← spell body}"
    | .proj _ field value => do intern s!"j {field} {← spell value}"
    | .sort level => intern s!"s {level.normalize}"
    | .bvar index => intern s!"b {index}"
    | .lit (.natVal value) => intern s!"n {value}"
    | .lit (.strVal value) => intern s!"t {value.quote}"
    | .fvar _ | .mvar _ => throwError "the claim is not closed"
  modify fun spelling => { spelling with seen := spelling.seen.insert expr number }
  return number

end

def meaning (env : Environment) (name : Name) : IO String := runCore env <| MetaM.run' do
  let info ← getConstInfo name
  let (root, spelling) ← (spellPart info info.type).run {}
  return "\n".intercalate (spelling.lines.push (toString root)).toList

end LeanSieve
