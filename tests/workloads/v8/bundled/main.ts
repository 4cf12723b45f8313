// Bundled and minified by the test, which finds lines by the comments that end them.
import { steady } from '../steady.js';
import { totalPrice } from './prices';

const greeting: string = 'größe 𝒳';

class Basket {
  checkOut(items: number): number {
    return totalPrice(items) + greeting.length; // in checkOut
  }
}

const serveRequest = (): number => new Basket().checkOut(1e6) + 1; // in serveRequest

steady(serveRequest);
