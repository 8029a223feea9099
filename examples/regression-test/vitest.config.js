// Keeps Vitest from using the configuration of the checkout.
export default {}
