export class Money {
  constructor(cents) {
    this.cents = cents;
  }
}

export const moneyCodecs = {
  money: {
    test: (value) => value instanceof Money,
    encode: ({ cents }) => cents,
    decode: (cents) => new Money(cents),
  },
};
