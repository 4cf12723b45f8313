export interface Unused {
  lines: 'that only the source has';
}

export function totalPrice(items: number): number {
  let sum = 1;
  for (let item = 0; item < items; ++item) sum = (Math.imul(sum, 31) + item) | 0; // in totalPrice
  return sum;
}
