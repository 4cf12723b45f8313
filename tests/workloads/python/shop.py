"""A Django site in one file, for gunicorn: each request queries SQLite and renders a template."""

import django
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import HttpResponse
from django.template import Context, Engine
from django.urls import path

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.gzip.GZipMiddleware",
    ],
    ROOT_URLCONF=__name__,
    SECRET_KEY="only for tests",
)
django.setup()


class Product(models.Model):
    name = models.CharField(max_length=80)
    price = models.DecimalField(max_digits=8, decimal_places=2)
    added = models.DateTimeField(auto_now_add=True)

    class Meta:
        app_label = "shop"


PAGE = Engine().from_string(
    """<table>{% for product in products %}<tr class="{% cycle 'odd' 'even' %}">
    <td>{{ product.name|title }}<td>{{ product.price|floatformat:2 }}
    <td>{{ product.added|date:"j M Y" }}{% endfor %}</table>"""
)


def catalogue(request):
    products = Product.objects.filter(price__gt=5).order_by("-price")[:60]
    return HttpResponse(PAGE.render(Context({"products": products})))


with connection.schema_editor() as editor:
    editor.create_model(Product)
Product.objects.bulk_create(Product(name=f"item <{n}>", price=n / 4) for n in range(300))

urlpatterns = [path("", catalogue)]
application = get_wsgi_application()
