/-! The default recipe's held-out benchmark. Training rows that look like these are dropped. -/

theorem bench_contrapositive (rain wet : Prop) (rule : rain → wet) : ¬wet → ¬rain := by sorry

theorem bench_two_sided (lo hi : Nat) (up : lo ≤ hi) (down : hi ≤ lo) : lo = hi := by sorry

theorem bench_mirror (items : List Nat) : (items ++ items.reverse).length = 2 * items.length := by
  sorry

theorem bench_odd_pair (u v : Nat) (hu : u % 2 = 1) (hv : v % 2 = 1) : (u + v) % 2 = 0 := by sorry

theorem bench_coins (total : Nat) (h : 12 ≤ total) : ∃ a b, total = 4 * a + 5 * b := by sorry

theorem bench_cubes (n : Nat) : n ^ 3 % 6 = n % 6 := by sorry

theorem bench_mean (u v : Int) : 2 * u * v ≤ u * u + v * v := by sorry

theorem bench_drinker (Drinks : Nat → Prop) : ∃ x, Drinks x → ∀ y, Drinks y := by sorry

theorem bench_zip (left right : List Nat) : (left.zip right).length ≤ left.length := by sorry

theorem bench_neighbours (n : Nat) : Nat.gcd n (n + 1) = 1 := by sorry

theorem bench_three_flags (u v w : Bool) : u = v ∨ v = w ∨ u = w := by sorry

theorem bench_count (x : Nat) (items : List Nat) : items.reverse.count x = items.count x := by sorry
