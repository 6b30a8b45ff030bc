import LeanSieve.Serve

/-! Attempts on one theorem share its statement, and often their first steps.

Lean is deterministic, so the same text up to `by`, followed by the same steps, leads to the same
state. That state is restored, heartbeats included. Comments and layout do not matter. -/

namespace LeanSieve
open Lean Elab Tactic

/-- What a step told its reader, with places in the file. -/
structure Report where
  /-- Empty in a check that gathers none. -/
  messages : Array Message
  /-- The proof's first error, if it is in this step. -/
  failure : Option Failure
  thrown : Option Exception

structure KnownStep where
  /-- The place of the step before it, counted from 1. -/
  previous : Nat
  step : Syntax
  milliseconds : Nat
  report : Report
  /-- None if the proof ended here. -/
  result : Option (List MVarId × Term.SavedState)

structure Family where
  /-- The file through the theorem's `by`, and whether its checks gather messages and go on after an error. -/
  opening : String × Bool × Bool := ("", false, false)
  /-- Holds the elaborated claim, in the form in which Lean's editor reuses it. -/
  snapshot : Option (Language.SnapshotTask Language.DynamicSnapshot) := none
  steps : Array KnownStep := #[]
  /-- What the steps that the attempt in hand reused had cost. -/
  savedMilliseconds : Nat := 0
  deriving Inhabited

initialize families : IO.Ref (List Family) ← IO.mkRef []

/-- The family of the theorem in hand. -/
initialize family : IO.Ref Family ← IO.mkRef {}

def mostKnownSteps := 400

/-- The place of a step that was not remembered, after which none is. -/
def nowhere := mostKnownSteps + 1

/-- The place in `new` that `position` has in `old`, which differs from it only in layout. -/
def moved (old new : Syntax) (position : String.Pos.Raw) (isEnd := false) : Option String.Pos.Raw := do
  let starts (stx : Syntax) : Array String.Pos.Raw := Id.run do
    let mut found := #[]
    for part in stx.topDown do
      if let .original _ start _ stop := part.getInfo?.getD .none then
        found := found.push (if isEnd then stop else start)
    return found
  (starts new)[← (starts old).idxOf? position]?

/-- The text that a step was parsed from. -/
def fileMapOf (step : Syntax) : FileMap :=
  match step.getHeadInfo with
  | .original leading .. => leading.str.toFileMap
  | _ => default

def Report.movedTo (report : Report) (old new : Syntax) (newMap : FileMap) : Option Report := do
  if report.messages.isEmpty && report.failure.isNone && report.thrown.isNone then return report
  let oldMap := fileMapOf old
  let move (message : Message) : Option Message := do
    let position ← moved old new (oldMap.ofPosition message.pos)
    let endPos ← message.endPos.mapM fun stop => newMap.toPosition <$> moved old new (oldMap.ofPosition stop) true
    return { message with pos := newMap.toPosition position, endPos }
  let failure ← report.failure.mapM fun failure => do
    return { failure with error := ← move failure.error, step := ← moved old new (← failure.step) }
  let thrown ← report.thrown.mapM fun
    | .error ref text => do
      return .error (.ofRange ⟨← moved old new (← ref.getPos?), ← moved old new (← ref.getTailPos?) true⟩) text
    | _ => none
  return { messages := ← report.messages.mapM move, failure, thrown }

def KnownStep.replay (known : KnownStep) (report : Report) : TacticM Unit := do
  family.modify fun state => { state with savedMilliseconds := state.savedMilliseconds + known.milliseconds }
  watch.modify fun state => { state with failure := state.failure <|> report.failure }
  let log ← Core.getMessageLog
  if let some result := known.result then setGoals (← Term.withRestoreOrSaveFull result none (pure [])).1
  Core.setMessageLog (report.messages.foldl (·.add) log)
  report.thrown.forM throw
  if known.result.isNone then throwInterruptException

def runAndRemember (step : Syntax) (previous : Nat) : TacticM Unit := do
  let (started, before) := (← IO.monoMsNow, ← watch.get)
  let logged := (← Core.getMessageLog).reportedPlusUnreported.size
  let remember (result : Option (List MVarId × Term.SavedState)) (thrown : Option Exception) : TacticM Unit := do
    let all := (← Core.getMessageLog).reportedPlusUnreported.toArray
    let failure := (← watch.get).failure.filter fun _ => before.failure.isNone
    let report := { messages := if before.keepsMessages then all.extract logged else #[], failure, thrown }
    let entry := { previous, step, milliseconds := (← IO.monoMsNow) - started, report, result }
    -- What `trace_state` prints becomes a message only later, at its old place in the file.
    let isMovable := !before.keepsMessages || (← getTraces).isEmpty
    if (← family.get).steps.size < mostKnownSteps && previous != nowhere && isMovable then
      family.modify fun state => { state with steps := state.steps.push entry }
  let (context, state) := (← read, ← get)
  let run := do return (← (runWatched step |>.run context).run state).2.goals
  try
    let result ← Tactic.tryCatch (Term.withRestoreOrSaveFull none none run) fun thrown => do
      remember none thrown
      throw thrown
    setGoals result.1
    -- A local definition would keep its old place in the file.
    if result.2.elab.letRecsToLift.isEmpty then remember result none
  finally
    if before.stopsEarly && (← watch.get).failure.isSome then remember none none

def sharedSteps : Tactic := fun stx => withOptions (debug.skipKernelTC.set · false) do
  stopIfFailed .missing { env := ← getEnv, mctx := ← getMCtx, lctx := ← getLCtx, opts := ← getOptions } []
  let mut previous := 0
  for step in stx.getArgs do
    let known := (← family.get).steps
    if let some place := known.findFinIdx? fun other => other.previous == previous && other.step.structEq step then
      if let some report := known[place].report.movedTo known[place].step step (← getFileMap) then
        known[place].replay report
        previous := place + 1
        continue
    runAndRemember step previous
    previous := if (← family.get).steps.size > known.size then known.size + 1 else nowhere

initialize tacticElabAttribute.addBuiltin ``sharedSteps ``sharedSteps sharedSteps

/-- For a theorem that ends with its `by` block: where that block's `by` ends, and the command with
the block's steps shared. -/
partial def withSharedSteps (stx : Syntax) : Option (String.Pos.Raw × Syntax) := do
  if stx.isOfKind ``Parser.Term.byTactic then
    let block := stx[1][0]
    guard (block.isOfKind ``Parser.Tactic.tacticSeq1Indented && block[0].getNumArgs > 0)
    let shared := mkNode ``sharedSteps (block[0].getSepArgs.map (watched ·))
    return (← stx[0].getTailPos?, stx.setArg 1 (stx[1].setArg 0 (block.setArg 0 (mkNullNode #[shared]))))
  guard ([``Parser.Command.declaration, ``Parser.Command.theorem,
    ``Parser.Command.declValSimple].contains stx.getKind)
  let last ← stx.getArgs.findIdx? fun part => part.getTailPos? == stx.getTailPos?
  let (position, part) ← withSharedSteps stx[last]
  return (position, stx.setArg last part)

/-- A snapshot also holds the state after the proof, which can be many megabytes. -/
def claimOnly (snapshot : Language.DynamicSnapshot) : Language.DynamicSnapshot :=
  let withoutProof (header : HeaderProcessedSnapshot) :=
    { header with tacStx? := none, tacSnap? := none, bodySnap := .finished none none }
  let trim (own : DefParsed) :=
    { own with headerProcessedSnap := own.headerProcessedSnap.map (sync := true) (Option.map withoutProof) }
  match snapshot.toTyped? DefsParsedSnapshot with
  | some parsed => .ofTyped { parsed with defs := parsed.defs.map trim }
  | none => snapshot

/-- The latest families, with as many of their steps as memory allows. A queue that takes theorems
in turns comes back to each after many others. -/
def trimmed (families : List Family) : List Family := Id.run do
  let mut (kept, steps) := (#[], 0)
  for own in families.take 64 do
    steps := steps + own.steps.size
    kept := kept.push (if steps ≤ 2 * mostKnownSteps then own else { own with steps := #[] })
  return kept.toList

/-- Whether the theorem ends its file, and is all that Lean declares outside its steps. The kernel
then checks it once, when the file is replayed, and never if a step fails. -/
def defersKernel (job : Job) (command : Syntax) : Bool :=
  let name := lastComponent command[1][1][0].getId
  let declaresMore (part : Syntax) := part.isOfKind ``Parser.Term.letRecDecls ||
    part.isIdent && part.getId.components.any (lastComponent · == name)
  job.decides && !job.goesOn && command.getTrailingTailPos?.any job.input.atEnd &&
    (command[0].find? (·.isOfKind ``Parser.Term.attributes)).isNone &&
    (command[1][2].find? (·.isOfKind ``Parser.Term.byTactic)).isNone && (command[1][3].find? declaresMore).isNone

/-- Runs a theorem on what its siblings left, and leaves its own work to them. -/
def Job.runAmong (job : Job) (command : Syntax) (before : Command.State) :
    CheckM Command.State := do
  let some (position, shared) := withSharedSteps command | job.run (watched command) before false
  let opening := (String.Pos.Raw.extract job.input.inputString 0 position, job.allMessages, job.goesOn)
  let (found, others) := (← families.swap []).partition (·.opening == opening)
  let known := found.head?.getD { opening }
  let promise ← IO.Promise.new
  let mut before := before
  if defersKernel job command then
    job.findings.modify ({ · with deferred := before.scopes.head!.opts })
    before := { before with scopes := before.scopes.modifyHead fun scope => { scope with opts := debug.skipKernelTC.set scope.opts true } }
  family.set { known with savedMilliseconds := 0 }
  try job.run shared before false (some { old? := known.snapshot.map (⟨.missing, ·⟩), new := promise })
  finally
    let left ← family.swap {}
    let snapshot := known.snapshot.getD { stx? := none, cancelTk? := none, task := promise.resultD default |>.map (sync := true) claimOnly }
    job.findings.modify fun findings =>
      { findings with savedMilliseconds := findings.savedMilliseconds + left.savedMilliseconds }
    -- A step that was interrupted, or met a narrowed limit, may have failed for that reason alone.
    let kept := if (← job.cancel.isSet) || (← watch.get).metLimit then known else { left with snapshot }
    families.set (trimmed (kept :: others))

def siblings : Plugin where
  onOpen _ session := return { session with speedUps := { session.speedUps with
    runReusing := Job.runAmong, forgetLast := families.modify (·.drop 1) } }

end LeanSieve
