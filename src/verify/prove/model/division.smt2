; The arithmetic behind the lemmas of division.ops, for every width at once. `ingot prove` checks it before it uses any.
; A blank line ends a lemma, and each `have` must follow from the assertions above it.
;
; The variables stand for integers. They are declared real, because that theory is decidable and what holds of the
; reals holds of the integers. Where it matters that one is whole, a hypothesis says what follows: r <= c-1 for r < c.

; The quotient q of x by c. P is 2^p, B bounds the dividend, and the multiplier m is too large by e/c. Rounding x*m/P
; down gives q, and rounding -x*m/P down gives -q-1.
(declare-const c Real) (declare-const q Real) (declare-const r Real) (declare-const m Real) (declare-const P Real)
(define-fun x () Real (+ (* q c) r)) (define-fun e () Real (- (* m c) P))
(have (= (* c (- (* x m) (* q P))) (+ (* r P) (* x e))))

; Here `excess` is that x*m - q*P.
(declare-const x Real) (declare-const c Real) (declare-const r Real) (declare-const excess Real)
(declare-const e Real) (declare-const P Real) (declare-const B Real)
(assert (and (> e 0) (> B 0) (<= (* e B) P) (<= 0 x B) (<= 0 r (- c 1)) (= (* c excess) (+ (* r P) (* x e)))))
(have (=> (< x B) (and (<= 0 excess) (< excess P))))
(have (=> (> x 0) (and (< 0 excess) (<= excess P))))

; The size of the multiplier n+1, where n is P/c. B is the top bit of c, and P is T*B.
(declare-const c Real) (declare-const n Real) (declare-const T Real) (declare-const B Real)
(assert (and (> B 0) (> T 0) (<= B c) (< c (* 2 B)) (<= (* n c) (* T B)) (< (* T B) (* (+ n 1) c))))
(have (and (<= n T) (> (* 2 (+ n 1)) T)))
(have (=> (and (>= c (+ B 1)) (> T (+ B 1))) (< (+ n 1) T)))

; Halving an even divisor 2*h, and the dividend 2*y + bit, keeps the quotient.
(declare-const bit Real) (declare-const h Real) (declare-const q Real) (declare-const r Real)
(define-fun y () Real (+ (* q h) r))
(assert (and (<= 0 bit 1) (<= 0 r (- h 1))))
(have (<= 0 (- (+ (* 2 y) bit) (* q (* 2 h))) (- (* 2 h) 1)))

; Multiples of c = d*K, where m inverts d modulo W, and y is x*m modulo W. Modulo W, x is q*c just if y is q*K.
(declare-const x Real) (declare-const q Real) (declare-const d Real) (declare-const K Real)
(declare-const m Real) (declare-const j Real) (declare-const t Real) (declare-const W Real)
(define-fun y () Real (+ (* x m) (* t W))) (define-fun error () Real (- (* d m) 1 (* j W)))
(have (= (- y (* q K)) (+ (* W (+ t (* q K j))) (* m (- x (* q d K))) (* q K error))))
(have (= (- (* q d K) x) (+ (* W (+ (* x j) (* t d))) (* d (- (* q K) y)) (* x error))))

; Two numbers of one type that are equal modulo W are equal. q*K lies between 0 and q*c, so it is in range if that is.
(declare-const n Real) (declare-const W Real) (declare-const q Real) (declare-const d Real) (declare-const K Real)
(assert (and (or (= n 0) (>= n 1) (<= n (- 1))) (>= d 1) (>= K 1)))
(have (=> (< (- W) (* n W) W) (= n 0)))
(have (or (<= 0 (* q K) (* q d K)) (<= (* q d K) (* q K) 0)))

; q*c is at most `top` just if q is at most top/c, which is h. And h times a factor of c is at most `top`.
(declare-const q Real) (declare-const c Real) (declare-const h Real) (declare-const r Real)
(define-fun top () Real (+ (* h c) r))
(assert (and (<= 0 r) (< r c) (or (<= q h) (>= q (+ h 1)))))
(have (= (<= (* q c) top) (<= q h)))
(have (=> (and (>= h 0) (<= 0 q c)) (<= (* h q) top)))

; The least integer, -W/2, is no multiple -n*d of a d above 1 that has an inverse: d would divide 1. So the signed
; multiples are symmetric about 0.
(declare-const d Real) (declare-const m Real) (declare-const j Real) (declare-const n Real)
(define-fun W () Real (* 2 n d)) (define-fun factor () Real (- m (* 2 j n)))
(assert (and (= (* d m) (+ 1 (* j W))) (> d 1)))
(have (< 0 factor 1))
