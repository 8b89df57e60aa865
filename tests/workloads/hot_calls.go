// Calls that a profile lets Go inline or make direct. It imports nothing, as a profile has
// every package compiled again.
package main

type shape interface{ area(uint64) uint64 }
type square struct{ side uint64 }
type circle struct{ radius uint64 }

func scramble(value uint64) uint64 { return (value ^ value>>29) * 0x9e3779b97f4a7c15 }

func (own *square) area(seed uint64) uint64 {
	for i := 0; i < 20; i++ {
		seed = scramble(seed + own.side)
	}
	return seed
}

func (own *circle) area(seed uint64) uint64 { return seed + own.radius }

// Too large to be inlined without a profile.
func stir[Number ~uint32 | ~uint64](value Number) Number {
	for i := 0; i < 4; i++ {
		value = Number(scramble(scramble(uint64(value))))
		value = Number(scramble(scramble(uint64(value) + 1)))
		value = Number(scramble(scramble(uint64(value) + 2)))
	}
	return value
}

func stirOnce(value uint64) uint64 {
	return stir(value)
}

//go:noinline
func total(shapes []shape, sum uint64) uint64 {
	for _, each := range shapes {
		sum = each.area(sum)
	}
	return stirOnce(sum)
}

func main() {
	shapes, sum := []shape{&square{3}, &circle{5}}, uint64(1)
	round := func() {
		sum = total(shapes, sum)
	}
	for i := 0; i < 5000000; i++ {
		round()
	}
	println(sum)
}
