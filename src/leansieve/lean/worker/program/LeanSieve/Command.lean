import LeanSieve.EarlyStop
import LeanSieve.Messages
import LeanSieve.Trap

/-! Elaborates one command. -/

namespace LeanSieve
open Lean Elab

/-- What one check gathers on its way, whatever its verdict. -/
structure Findings where
  /-- What the work that it reused had cost. -/
  savedMilliseconds : Nat := 0
  /-- The most that one command spent, in allocations. -/
  heartbeats : Nat := 0
  messages : Array Json := #[]
  sorries : Array Json := #[]
  /-- The first error, in a check that goes on after it. -/
  rejection : Option Rejection := none
  /-- The options of the last theorem, if the kernel has yet to see it. -/
  deferred : Option Options := none

structure Job where
  input : Parser.InputContext
  cancel : IO.CancelToken
  findings : IO.Ref Findings
  /-- Gather the messages and `sorry`s. -/
  allMessages : Bool := false
  /-- Go on after an error. -/
  goesOn : Bool := false
  /-- The tactics whose index of the library this process lacks. -/
  unindexed : Array String := #[]
  /-- Whether the work on earlier files may be used. -/
  reuses : Bool := false
  /-- Whether it goes without help, to count its heartbeats as plain Lean would. -/
  isBare : Bool := false
  /-- Whether its result is a verdict, which must be plain Lean's also near a limit. -/
  decides : Bool := true
  /-- The commands that the user wrote, in a statement. Their code is not the attempt's. -/
  trusts : String → Bool := fun _ => false

def Job.of (text : String) (cancel : IO.CancelToken) : BaseIO Job :=
  return { input := Parser.mkInputContext text "Attempt.lean", cancel, findings := ← IO.mkRef {} }

def Job.lineOf (job : Job) (command : Syntax) : Nat :=
  (job.input.fileMap.toPosition (command.getPos?.getD 0)).line

def textOf (command : Syntax) : String :=
  (command.getSubstring? (withLeading := false) (withTrailing := false)).elim "" (·.toString)

def mostMessages := 1000

def Job.gather (job : Job) (log : MessageLog) : IO Unit := do
  if job.allMessages && (← job.findings.get).messages.size < mostMessages then
    let found ← log.reportedPlusUnreported.toArray.filter (!·.isSilent) |>.take mostMessages |>.mapM messageJson
    job.findings.modify fun findings => { findings with messages := findings.messages ++ found }

/-- Ends the check, unless it is to go on. -/
def Job.fail (job : Job) (rejection : Rejection) : CheckM Unit := do
  unless job.goesOn do throw rejection
  job.findings.modify fun findings => { findings with rejection := findings.rejection <|> rejection }

def Job.describe (job : Job) (message : Message) (failure : Option Failure) : IO Rejection := do
  let rejection ← rejectionOf message
  let some failure := failure.filter (·.error.pos == message.pos) | return rejection
  let some step := failure.step | return rejection
  return { rejection with stepLine := (job.input.fileMap.toPosition step).line
                          goals := ← failure.goals.mapM (·.toString) }

def Job.run (job : Job) (command : Syntax) (before : Command.State) (keepTrees : Bool)
    (snap? : Option (Language.SnapshotBundle Language.DynamicSnapshot) := none) : CheckM Command.State := do
  let ref ← IO.mkRef { before with
    messages := {}, traceState := {}, snapshotTasks := #[], infoState := { enabled := keepTrees } }
  let context : Command.Context := {
    cmdPos := command.getPos?.getD 0, fileName := job.input.fileName, fileMap := job.input.fileMap
    snap?, cancelTk? := job.cancel }
  let elaboration : Command.CommandElabM Unit := Command.elabCommandTopLevel command
  let (_, result) ← IO.FS.withIsolatedStreams (m := BaseIO) <|
    (elaboration context ref).toBaseIO
  let state ← ref.get
  let messages := state.snapshotTasks.foldl (init := state.messages) fun log task =>
    task.get.getAll.foldl (· ++ ·.diagnostics.msgLog) log
  let failure ← watch.modifyGet fun state => (state.failure, { state with failure := none })
  let error := firstError messages <|> failure.map (·.error)
  if (error.toList ++ messages.reportedPlusUnreported.toList).any (isAboutLimit ·.data) then
    watch.modify ({ · with metLimit := true })
  let wasCancelled ← job.cancel.isSet
  if wasCancelled && !job.goesOn then reject "timeout" "stopped at the time limit"
  job.gather <| if messages.hasErrors then messages else error.elim messages messages.add
  if let some message := if wasCancelled then failure.map (·.error) else error then
    let implicit := (failure.map (·.implicit)).getD (implicitIn (theoremClaims before.env state.env #[command]))
    job.fail { ← job.describe message failure with autoBound := undeclared implicit command before }
  if wasCancelled then reject "timeout" "stopped at the time limit"
  if let .error exception := result then
    job.fail { outcome := "error", error := ← exception.toMessageData.toString, line := job.lineOf command }
  return state

end LeanSieve
