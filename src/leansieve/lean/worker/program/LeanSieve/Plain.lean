import Lean

/-! Decides from a command's syntax tree whether it may share a process with other attempts.

The library's own commands can change the process, read files or start programs without compiling
anything, so only those known to be harmless are admitted. The file's code is left to `Trap.lean`:
the keywords for it here only save the process that the trap would end. -/

namespace LeanSieve
open Lean

def lastComponent : Name → String
  | .str _ component => component
  | _ => ""

/-- Commands that declare or scope things and run none of the author's code. -/
def plainCommands : NameSet := List.foldl NameSet.insert {} [
  ``Parser.Command.declaration, ``Parser.Command.open,
  ``Parser.Command.namespace, ``Parser.Command.section, ``Parser.Command.end,
  ``Parser.Command.variable, ``Parser.Command.universe, ``Parser.Command.set_option,
  ``Parser.Command.attribute, ``Parser.Command.export, ``Parser.Command.moduleDoc,
  ``Parser.Command.check, ``Parser.Command.print, ``Parser.Command.printAxioms,
  ``Parser.Command.notation, ``Parser.Command.mixfix, ``Parser.Command.deriving,
  ``Parser.Command.eoi, ``Parser.Command.exit, `Lean.Parser.Command.include,
  `Lean.Parser.Command.omit, `Lean.Parser.Command.noncomputableSection, `lemma]

/-- Keywords of terms, tactics and modifiers that evaluate code or leave the logic. -/
def codeKeywords : Std.HashSet String := .ofList [
  "unsafe", "run_tac", "run_conv", "by_elab", "native_decide", "bv_decide", "bv_decide?",
  "bv_check", "eval%", "include_str", "meta", "plausible", "slim_check", "polyrith"]

def plainAttributes : Std.HashSet String := .ofList [
  "simp", "reducible", "irreducible", "semireducible", "inline", "instance", "ext", "refl",
  "symm", "trans", "congr", "deprecated", "norm_cast", "push_cast", "match_pattern", "grind",
  "grind?", "gcongr", "mono", "simps", "coe", "expose", "elab_as_elim", "specialize"]

/-- Options that switch the kernel off, run code or make the linters part of the verdict. -/
def isRiskyOption (option : Name) : Bool :=
  [`debug, `warningAsError, `Elab, `internal, `compiler, `interpreter, `doc, `sat].contains option.getRoot

def isPlainAttribute (attr : Syntax) : Bool :=
  let name := if attr.isOfKind ``Parser.Attr.simple then attr[0].getId else attr.getKind
  plainAttributes.contains (lastComponent name)

/-- Lean stores the tactic of a default argument, as in `(h : 0 < n := by omega)`, under such a name. -/
def isDefaultTactic (name : Name) : Bool := (lastComponent name.eraseMacroScopes).startsWith "_auto"

/-- Identifiers are tested as text as well: `decide +native` has no keyword. -/
def runsCodeHere : Syntax → Bool
  | .atom _ keyword => codeKeywords.contains keyword
  | .ident _ _ name _ => name == `native || name == `ofReduceBool || name == ``Lean.ofReduceBool ||
      name == `ofReduceNat || name == ``Lean.ofReduceNat || isDefaultTactic name
  | stx@(.node _ kind args) =>
    if kind == ``Parser.Term.attrInstance then !isPlainAttribute stx[1]
    else if lastComponent kind == "set_option" then args.any (isRiskyOption ·.getId)
    else false
  | .missing => false

partial def isPlainCommand (command : Syntax) : Bool :=
  if command.isOfKind ``Parser.Command.in then
    isPlainCommand command[0] && isPlainCommand command[2]
  else if command.isOfKind ``Parser.Command.mutual then
    command[1].getArgs.all isPlainCommand
  else
    plainCommands.contains command.getKind && (command.find? runsCodeHere).isNone

/-- Lean itself writes all the code of a notation, unless an antiquotation adds the author's. -/
def isBareNotation (command : Syntax) : Bool :=
  (command.isOfKind ``Parser.Command.notation || command.isOfKind ``Parser.Command.mixfix) &&
    (command.find? fun part => part.isAnyAntiquot || part.isAntiquotSuffixSplice).isNone

/-- Whether later commands still read as they would without this one, but for its constants. -/
partial def keepsWording (command : Syntax) : Bool :=
  if command.isOfKind ``Parser.Command.in then keepsWording command[2]
  else if command.isOfKind ``Parser.Command.open then !command[1].isOfKind ``Parser.Command.openRenaming
  else [``Parser.Command.declaration, `lemma, ``Parser.Command.set_option,
    ``Parser.Command.moduleDoc].contains command.getKind

end LeanSieve
