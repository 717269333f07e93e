// What Offshoot's first start is compared with: Pi loads its compiler for any TypeScript extension.
export default function empty(): void {}
