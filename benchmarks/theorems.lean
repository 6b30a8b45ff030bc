/-! Statements for `benchmarks/search.py`. -/

theorem even_square (n : Nat) (h : ∃ k, n = 2 * k) : ∃ m, n * n = 4 * m := by sorry
theorem consecutive_even (n : Nat) : 2 ∣ n * (n + 1) := by sorry
theorem cube_mod_seven (n : Nat) : n ^ 3 % 7 ≠ 3 := by sorry
theorem five_dvd_pow (n : Nat) : 5 ∣ 6 ^ n + 4 := by sorry
theorem dvd_combination (d a b x y : Int) (ha : d ∣ a) (hb : d ∣ b) : d ∣ a * x + b * y := by sorry
theorem twos_and_threes (n : Nat) (h : 2 ≤ n) : ∃ a b, n = 2 * a + 3 * b := by sorry
theorem diff_dvd_pow (a b : Int) (n : Nat) : a - b ∣ a ^ n - b ^ n := by sorry
theorem sum_square_bound (a b : Int) : 4 * (a * b) ≤ (a + b) * (a + b) := by sorry
theorem pow_outgrows (n : Nat) : 2 * n + 1 ≤ 3 ^ n := by sorry
theorem steps_up (f : Nat → Nat) (h : ∀ n, f n < f (n + 1)) (a b : Nat) (hab : a < b) :
    f a < f b := by sorry
theorem additive_linear (f : Nat → Nat) (h : ∀ a b, f (a + b) = f a + f b) (n : Nat) :
    f n = n * f 1 := by sorry
theorem small_root (n : Nat) (h : n * n + n = 132) : n = 11 := by sorry

theorem onto_comp {α β γ : Type} (f : α → β) (g : β → γ) (hf : ∀ y, ∃ x, f x = y)
    (hg : ∀ z, ∃ y, g y = z) : ∀ z, ∃ x, g (f x) = z := by sorry
theorem no_barber {α : Type} (shaves : α → α → Prop) :
    ¬ ∃ b, ∀ x, shaves b x ↔ ¬ shaves x x := by sorry
theorem drinker {α : Type} (a : α) (P : α → Prop) : ∃ x, P x → ∀ y, P y := by sorry
theorem inverses_agree {α β : Type} (f : α → β) (g h : β → α) (left : ∀ x, g (f x) = x)
    (right : ∀ y, f (h y) = y) : g = h := by sorry
theorem bounded_sum (f g : Nat → Nat) (hf : ∃ B, ∀ n, f n ≤ B) (hg : ∃ B, ∀ n, g n ≤ B) :
    ∃ B, ∀ n, f n + g n ≤ B := by sorry
theorem fixed_point {α : Type} (e : α → α → Nat) (he : ∀ p, ∃ x, e x = p) : False := by sorry

def odds : Nat → Nat
  | 0 => 0
  | n + 1 => odds n + (2 * n + 1)
theorem odds_square (n : Nat) : odds n = n * n := by sorry

def powTail (b : Nat) : Nat → Nat → Nat
  | 0, acc => acc
  | n + 1, acc => powTail b n (acc * b)
theorem powTail_eq (b n acc : Nat) : powTail b n acc = acc * b ^ n := by sorry
theorem powTail_one (b n : Nat) : powTail b n 1 = b ^ n := by sorry

def bitCount (n : Nat) : Nat := if n = 0 then 0 else bitCount (n / 2) + n % 2
theorem bitCount_le (n : Nat) : bitCount n ≤ n := by sorry

def stutter {α : Type} : List α → List α
  | [] => []
  | x :: xs => x :: x :: stutter xs
theorem stutter_append {α : Type} (a b : List α) : stutter (a ++ b) = stutter a ++ stutter b := by sorry
theorem stutter_even {α : Type} (l : List α) : ∃ k, (stutter l).length = 2 * k := by sorry
theorem stutter_reverse {α : Type} (l : List α) : stutter l.reverse = (stutter l).reverse := by sorry

def place (x : Nat) : List Nat → List Nat
  | [] => [x]
  | y :: ys => if x ≤ y then x :: y :: ys else y :: place x ys
def sorted : List Nat → List Nat
  | [] => []
  | x :: xs => place x (sorted xs)
theorem mem_place (x y : Nat) (l : List Nat) : y ∈ place x l ↔ y = x ∨ y ∈ l := by sorry
theorem length_sorted (l : List Nat) : (sorted l).length = l.length := by sorry

def largest : List Nat → Nat
  | [] => 0
  | x :: xs => max x (largest xs)
theorem largest_mem (l : List Nat) (h : l ≠ []) : largest l ∈ l := by sorry

inductive Fork where
  | tip (n : Nat)
  | fork (l r : Fork)
def mirror : Fork → Fork
  | .tip n => .tip n
  | .fork l r => .fork (mirror r) (mirror l)
def tips : Fork → List Nat
  | .tip n => [n]
  | .fork l r => tips l ++ tips r
def depth : Fork → Nat
  | .tip _ => 0
  | .fork l r => max (depth l) (depth r) + 1
theorem tips_mirror (t : Fork) : tips (mirror t) = (tips t).reverse := by sorry
theorem depth_lt_tips (t : Fork) : depth t < (tips t).length := by sorry
theorem any_depth (n : Nat) : ∃ t, depth t = n := by sorry
theorem tips_le_pow (t : Fork) : (tips t).length ≤ 2 ^ depth t := by sorry

inductive Reach {α : Type} (r : α → α → Prop) : α → α → Prop
  | here (a) : Reach r a a
  | hop {a b c} : r a b → Reach r b c → Reach r a c
theorem Reach.join {α : Type} {r : α → α → Prop} {a b c : α} (p : Reach r a b) (q : Reach r b c) :
    Reach r a c := by sorry
theorem Reach.back {α : Type} {r : α → α → Prop} (symm : ∀ x y, r x y → r y x) {a b : α}
    (p : Reach r a b) : Reach r b a := by sorry

inductive Mirrored : List Nat → Prop
  | none : Mirrored []
  | one (x) : Mirrored [x]
  | wrap (x) {l} : Mirrored l → Mirrored (x :: l ++ [x])
theorem Mirrored.same {l : List Nat} (h : Mirrored l) : l.reverse = l := by sorry

inductive Score : Nat → Prop
  | start : Score 0
  | six {n} : Score n → Score (n + 6)
  | nine {n} : Score n → Score (n + 9)
theorem Score.thirds {n : Nat} (h : Score n) : 3 ∣ n := by sorry
theorem Score.sixes (k : Nat) : Score (6 * k) := by sorry
theorem not_hundred : ¬ Score 100 := by sorry
