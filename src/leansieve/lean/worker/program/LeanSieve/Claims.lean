import LeanSieve.Plain

/-! Finds the theorems and examples that a command's author wrote. -/

namespace LeanSieve
open Lean Elab

/-- A theorem or example that the author wrote. -/
structure Claim where
  /-- Holds the constant. An example lives only in an environment that Lean then discards. -/
  env : Environment
  name : Name
  isExample : Bool

def Claim.type (claim : Claim) : Expr := ((claim.env.find? claim.name).map (·.type)).getD default

def localConstants (env : Environment) : Array ConstantInfo :=
  env.constants.foldStage2 (fun found _ info => found.push info) #[]

/-- The file's own constants that `expr` rests on, through those that `follow` allows. -/
partial def restsOn (env : Environment) (follow : ConstantInfo → Bool) (expr : Expr)
    (found : NameSet := {}) : NameSet :=
  expr.foldConsts found fun name found =>
    if found.contains name || (env.getModuleIdxFor? name).isSome then found else
    match (env.find? name).filter follow with
    | none => found
    | some info =>
      let parts := match info with
        | .inductInfo type => type.ctors.map mkConst
        | _ => (info.value? (allowOpaque := true)).toList
      (info.type :: parts).foldl (fun found part => restsOn env follow part found) (found.insert name)

def declares (kind : SyntaxNodeKind) (command : Syntax) : Bool :=
  command.isOfKind ``Parser.Command.declaration && command[1].isOfKind kind

/-- The commands that really ran, macros expanded, and the environments saved on the way. -/
partial def traverse (tree : InfoTree) (found : Array Syntax × Array Environment) :
    Array Syntax × Array Environment :=
  match tree with
  | .context (.commandCtx context) child => traverse child (found.1, found.2.push context.env)
  | .context _ child => traverse child found
  | .node (.ofCommandInfo info) children =>
    children.foldl (flip traverse) (found.1.push info.stx, found.2)
  | .node (.ofTacticInfo _) _ => found
  | .node _ children => children.foldl (flip traverse) found
  | .hole _ => found

def members (command : Syntax) : Array Syntax :=
  if command.isOfKind ``Parser.Command.mutual then command[1].getArgs else #[command]

/-- Lean's own theorems (equations, injectivity) never carry a name that a `theorem` gave. -/
def theoremClaims (before after : Environment) (commands : Array Syntax) : Array Claim :=
  let written := commands.filter (declares ``Parser.Command.theorem)
    |>.map (lastComponent ·[1][1][0].getId.eraseMacroScopes)
  if written.isEmpty then #[] else
  (localConstants after).filterMap fun info =>
    if info matches .thmInfo _ && !before.contains info.name &&
        written.contains (lastComponent info.name.eraseMacroScopes) then
      some { env := after, name := info.name, isExample := false }
    else none

/-- Lean saves several environments on its way through one example. -/
def exampleClaims (saved : Array Environment) : Array Claim :=
  let found := saved.toList.filterMap fun env =>
    (localConstants env).find? (lastComponent ·.name.eraseMacroScopes == "_example") |>.map (env, ·)
  let distinct := found.eraseDupsBy fun (_, first) (_, second) =>
    first.type == second.type && first.value? == second.value?
  distinct.toArray.map fun (env, info) => { env, name := info.name, isExample := true }

/-- Those of a claim's implicit variables that no binder declares. -/
def undeclared (implicit : Array Name) (command : Syntax) (before : Command.State) : Array Name :=
  let written := mkNullNode (before.scopes.head!.varDecls.map (·.raw) |>.push command)
  let isBinder (stx : Syntax) :=
    stx.isOfKind ``Parser.Term.implicitBinder || stx.isOfKind ``Parser.Term.strictImplicitBinder
  implicit.filter fun name => (written.find? (·.getId.getRoot == name)).isSome &&
    (written.find? fun stx => isBinder stx && stx[1].getArgs.any (·.getId == name)).isNone

def leadingImplicit : Expr → Array Name
  | .forallE name _ body info =>
    (if info.isImplicit && !name.hasMacroScopes then #[name] else #[]) ++ leadingImplicit body
  | _ => #[]

def implicitIn (claims : Array Claim) : Array Name :=
  claims.flatMap (leadingImplicit ·.type)

end LeanSieve
