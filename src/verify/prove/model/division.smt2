; The arithmetic from which z3 proves the lemmas of division.ops.
;
; In those proofs `mul` and `quot` are unknown functions, which leaves only linear arithmetic. All that is known of them
; are the instances of theorems that a lemma's hint lists. Each theorem is proved first, with `mul` as the product: of
; reals, because that theory is decidable and what holds of the reals holds of the integers. Where it matters that a number
; is whole, a hypothesis says what follows: r <= c-1 for r < c. The `whole` theorems are proved of integers.
;
; An entry ends at a blank line. A capital is a number that is known when the theorem is used.

(define-fun magnitude ((x Num)) Num (ite (< x 0) (- x) x))

(whole division (n d) (=> (and (>= n 0) (> d 0)) (and (<= 0 (- n (mul (quot n d) d)) (- d 1)) (<= 0 (quot n d) n))))

(whole wraps (u v W) (=> (> W 0) (and (= (div (+ u (* W v)) W) (+ (div u W) v)) (= (mod (+ u (* W v)) W) (mod u W)))))

(theorem by_signs (x y) (= (mul x y) (ite (= (< x 0) (< y 0)) (mul (magnitude x) (magnitude y)) (- (mul (magnitude x) (magnitude y))))))

(theorem of_zero (y) (= (mul 0 y) 0))

(theorem add_left (x y D) (= (mul (+ x D) y) (+ (mul x y) (* D y))))

(theorem add_right (x y D) (= (mul x (+ y D)) (+ (mul x y) (* D x))))

(theorem scale (x y K) (= (mul x (* K y)) (* K (mul x y))))

(theorem at_most (x y B) (=> (and (<= 0 x B) (<= 0 y)) (<= 0 (mul x y) (* B y))))

(theorem at_least (x y K) (=> (and (<= 0 x) (<= K y)) (<= (* K x) (mul x y))))

(theorem below (x y K) (=> (and (<= 0 x) (<= y K)) (<= (mul x y) (* K x))))

(theorem grows (x y c) (=> (and (> c 0) (>= x (+ y 1))) (>= (mul x c) (+ (mul y c) c))))

; x is q*c + r, P is 2^p, B bounds x, and the multiplier m is too large by e/c. Rounding x*m/P down gives q, and rounding
; -x*m/P down gives -q-1, as the excess x*m - q*P shows.
(theorem excess_is (x c q m P)
  (= (mul c (- (mul x m) (* P q))) (+ (* P (- x (mul q c))) (mul x (- (mul m c) P)))))

(theorem excess_is_small (x c r excess e P B)
  (=> (and (> e 0) (> B 0) (<= (* B e) P) (<= 0 x B) (<= 0 r (- c 1)) (= (mul c excess) (+ (* P r) (mul x e))))
      (and (=> (< x B) (and (<= 0 excess) (< excess P))) (=> (> x 0) (and (< 0 excess) (<= excess P))))))

; c is K*d, m inverts d modulo W, and y is x*m modulo W. Modulo W, x is q*c just if y is q*K.
(theorem from_multiple (x q d m j K W)
  (=> (and (= x (mul q (* K d))) (= (mul d m) (+ 1 (* W j)))) (= (mul x m) (+ (* K q) (* W K (mul q j))))))

(theorem to_multiple (x q d m j t K W)
  (=> (and (= (* K q) (+ (mul x m) (* W t))) (= (mul d m) (+ 1 (* W j))))
      (= (mul q (* K d)) (+ x (* W (+ (mul x j) (mul t d)))))))

; The least integer, -W/2, is no multiple of a d above 1 that has an inverse: d would divide 1.
(theorem least_is_no_multiple (n d m j K W)
  (=> (and (= W (* 2 (mul n (* K d)))) (= (mul d m) (+ 1 (* W j))) (> d 1)) (< 0 (- m (* 2 K (mul j n))) 1)))

; Hints. Each has the lemma's operands, then 2 to the width of its product, then 2 to each of its numbers.
(define-fun divided ((x Int) (c Int)) Int
  (ite (= (< x 0) (< c 0)) (quot (magnitude x) (magnitude c)) (- (quot (magnitude x) (magnitude c)))))

(hint remainder (x c W)
  (let ((q (divided x c)))
    (and (division (magnitude x) (magnitude c)) (by_signs q c) (of_zero (magnitude c))
         (add_left q c W) (add_right q c W) (add_right (+ q W) c W)
         (wraps (mul q c) c W) (wraps (mul q c) q W) (wraps (mul q c) (+ q c W) W))))

(hint halves (x c W)
  (let ((q (quot x c)) (h (div c 2)) (other (quot (div x 2) (div c 2))))
    (and (division x c) (division (div x 2) h) (scale other h 2) (grows q other c) (grows other q c))))

; The multiple of W that brings u into the range of a type whose greatest number is GREATEST.
(define-fun turns ((u Int) (W Int) (GREATEST Int)) Int (- (ite (> (mod u W) GREATEST) (- 1) 0) (div u W)))

(hint if_multiple (x c a m W K GREATEST)
  (let ((d (div c K)) (n (quot (magnitude x) c)) (q (divided x c)) (j (div (mul (div c K) m) W)))
    (and (division (magnitude x) c) (division GREATEST c) (add_left x m W) (wraps (mul x m) m W) (at_least n c K)
         (of_zero c) (by_signs q c) (from_multiple x q d m j K W) (wraps (* K q) (* K (mul q j)) W)
         (grows n (quot GREATEST c) c) (least_is_no_multiple n d m j K W))))

(hint only_if_multiple (x c a m W K GREATEST)
  (let ((d (div c K)) (n (quot (magnitude x) c)) (most (quot GREATEST c)) (j (div (mul (div c K) m) W))
        (t (turns (mul x m) W GREATEST)))
    (let ((q (div (+ (mul x m) (* W t)) K)))
      (and (division (magnitude x) c) (division GREATEST c) (add_left x m W) (wraps (mul x m) m W)
           (to_multiple x q d m j t K W) (wraps x (+ (mul x j) (mul t d)) W) (by_signs q c) (of_zero c)
           (grows most (magnitude q) c) (at_least (magnitude q) c 0) (grows n (magnitude q) c) (grows (magnitude q) n c)))))

(hint few_multiples (c W K GREATEST) (and (division GREATEST c) (at_least (quot GREATEST c) c K)))

(hint quotient (x c a b W P B)
  (let ((n (magnitude x)) (q (quot (magnitude x) c)) (m (+ (quot P c) 1)) (word 18446744073709551616))
    (and (division n c) (division P c) (add_left (quot P c) c 1) (at_least (quot P c) c 2)
         (excess_is n c q m P) (excess_is_small n c (- n (mul q c)) (- (mul n m) (* P q)) (- (mul m c) P) P B)
         (by_signs x m) (at_most n m B) (by_signs x (- m word)) (at_most n (magnitude (- m word)) B)
         (add_left x b W) (wraps (mul x b) b W) (add_right x m (- word)) (add_right x (- m word) W))))

(hint reciprocal (c W P BIT)
  (let ((d (ite (< c 0) (+ c W) c)))
    (let ((n (quot P d)))
      (and (division P d) (at_least n d BIT) (at_least n d (+ BIT 1)) (below n d (- (* 2 BIT) 1))))))
